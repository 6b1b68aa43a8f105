package review

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Present returns a subject with no change, whose tasks, state and evidence are the store's.
func (s *Service) Present() gate.Subject {
	return gate.Subject{Tasks: s.readTasks, State: s.readState, Evidence: s.Memory.ForGates()}
}

func (s *Service) readState(ctx context.Context, plugin, key string) (json.RawMessage, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (json.RawMessage, error) { return tx.State(plugin, key) })
}

func (s *Service) readTasks(ctx context.Context, params abi.TasksReadParams) ([]abi.Task, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) ([]abi.Task, error) {
		leases, err := tx.Leases()
		if err != nil {
			return nil, err
		}
		held := map[string][]string{}
		for _, lease := range leases {
			held[lease.Task] = append(held[lease.Task], lease.Path)
		}
		for _, id := range params.IDs {
			if _, err := work.Load(tx, work.Ref{ID: id}); err != nil {
				return nil, err
			}
		}
		tasks := []abi.Task{}
		for task, err := range tx.Tasks(store.Filter{IDs: params.IDs, Board: params.Board, Status: work.Status(params.Status)}) {
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, describeTask(task, held[task.ID]))
		}
		return tasks, nil
	})
}
