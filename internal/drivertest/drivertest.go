// Package drivertest stands in for a run's driver. It starts no agent, so that a test decides how the run ends.
//
// It is not a public API; only sdk/... is.
package drivertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/internal/gittest"
	"github.com/sluice/sluice/store"
)

// Main is [gittest.Main] for tests whose own binary is started as the driver of a detached run.
func Main(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == factory.DriveCommand {
		if err := relieve(context.Background(), os.Args[2]); err != nil {
			panic(err)
		}
		fmt.Println("{}")
		return
	}
	gittest.Main(m)
}

func relieve(ctx context.Context, id string) error {
	db, err := store.Open(ctx, os.Getenv("SLUICE_DB"))
	if err != nil {
		return err
	}
	return errors.Join(db.Update(ctx, func(tx *store.Tx) error {
		r, err := tx.Run(id)
		if err != nil || r.Status == run.Running {
			return err
		}
		return run.SetStatus(tx, &r, run.Running, "driver", "")
	}), db.Close())
}
