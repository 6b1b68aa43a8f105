//go:build prebuilt && !amd64 && !arm64

package sluice

import "embed"

// images is empty, since wazero has no compiler for this processor.
var images embed.FS
