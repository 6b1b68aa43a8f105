//go:build prebuilt

package sluice

import "embed"

//go:embed built/amd64
var images embed.FS
