package conductor

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

// listenInterval is the time between two polls of a channel for messages.
const listenInterval = 5 * time.Second

// Chat returns the service to which deliveries from chat go.
func (c *Conductor) Chat() *chat.Service { return c.options.Chat }

// chatDuties are the leader's. Each that makes requests is apart, so a service that is down delays nothing else.
// The first that hears is the one that polls.
func (c *Conductor) chatDuties() (telling, hearing []duty) {
	s := c.options.Chat
	if s == nil {
		return nil, nil
	}
	return []duty{
			{name: "see what to tell" + chat.DutySuffix, every: glance, run: s.Gather},
			{name: "post to" + chat.DutySuffix, every: outboxInterval, woken: s.Written, steady: true, run: s.Post},
			{name: "respond in" + chat.DutySuffix, every: 2 * glance, woken: s.Replied, steady: true, run: s.Respond},
			{name: "set up the commands of" + chat.DutySuffix, every: outboxInterval, run: s.Prepare},
		}, []duty{
			{name: "listen to" + chat.DutySuffix, every: listenInterval, run: s.Listen},
			{name: "obey" + chat.DutySuffix, every: outboxInterval, woken: s.Urged, steady: true, run: s.ActQuickly},
			{name: "act for" + chat.DutySuffix, every: outboxInterval, woken: s.Asked, steady: true, run: s.Act},
		}
}

// AttendChat does the part of a process that takes chat's deliveries, whether or not it leads, until ctx ends.
func (c *Conductor) AttendChat(ctx context.Context) {
	s := c.options.Chat
	repeatAll(ctx, newTroubles(c.options.Log), []duty{
		{name: "load the plugin of chat", every: unusedTime / 2, run: s.KeepWarm},
		{name: "respond in chat", every: time.Minute, woken: s.Replied, steady: true, run: s.Respond},
	})
}

// withChat performs what has been asked in chat, and then works. Messages go out meanwhile, and the last after it.
func (s *single) withChat(ctx context.Context, work func(context.Context) error) error {
	telling, hearing := s.chatDuties()
	each := func(duties []duty) (err error) {
		for _, d := range duties {
			err = errors.Join(err, s.do(ctx, d.name, d.run))
		}
		return err
	}
	if len(telling) == 0 {
		return work(ctx)
	}
	before, err := store.Read(ctx, s.options.DB, runningRuns)
	if err != nil {
		return err
	}
	briefly, cancel := context.WithTimeout(ctx, listenInterval)
	defer cancel()
	heardErr := errors.Join(s.do(briefly, hearing[0].name, hearing[0].run), each(hearing[1:]))
	after, err := store.Read(ctx, s.options.DB, runningRuns)
	if err != nil {
		return err
	}
	for id := range after {
		if !before[id] { // chat has started or resumed it
			s.own[id] = true
		}
	}
	meanwhile, stop := context.WithCancel(ctx)
	var posting sync.WaitGroup
	posting.Go(func() { repeatAll(meanwhile, s.troubles, telling) })
	err = work(ctx)
	stop()
	posting.Wait()
	return errors.Join(err, heardErr, each(telling))
}

func runningRuns(tx *store.Tx) (map[string]bool, error) {
	runs, err := tx.UnfinishedRuns(math.MaxInt64)
	running := map[string]bool{}
	for _, r := range runs {
		if r.Status == run.Running {
			running[r.ID] = true
		}
	}
	return running, err
}
