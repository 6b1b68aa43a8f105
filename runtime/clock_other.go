//go:build !linux

package runtime

import "time"

func threadTime() func() time.Duration { return sharedTime() }
