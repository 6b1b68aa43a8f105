package git

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/host/sys/fault"
)

// The oldest git that has `merge-tree --write-tree`.
const oldestMajor, oldestMinor = 2, 38

// Version returns what git says of itself, as in "git version 2.47.0".
func Version(ctx context.Context) (string, error) { return new(Repo).output(ctx, "version") }

// RequireVersion refuses a git that is known to be too old. It starts a
// process, so call it at setup or after a failure, not before every command.
func RequireVersion(ctx context.Context) error {
	banner, _ := Version(ctx) // real work reports a git that cannot run
	var major, minor int
	parsed, _ := fmt.Sscanf(banner, "git version %d.%d", &major, &minor)
	if parsed < 2 || major > oldestMajor || major == oldestMajor && minor >= oldestMinor {
		return nil
	}
	return fault.Failed.New("%s is too old", banner).
		WithHint("Install git %d.%d or later and put it first on PATH.", oldestMajor, oldestMinor)
}
