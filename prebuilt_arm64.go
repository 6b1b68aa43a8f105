//go:build prebuilt

package sluice

import "embed"

//go:embed built/arm64
var images embed.FS
