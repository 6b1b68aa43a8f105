package review

import (
	"context"
	"errors"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// Landed serves one call of a job with what gates can read. Its change is all that has landed between two commits
// of the target. It opens nothing until it is asked, is not safe for concurrent use, and must be closed.
type Landed struct {
	// Since is the base of the change. If it is "", the change is empty, and both sides are the tip.
	Since string

	service *Service
	tip     string
	subject gate.Subject
	serve   runtime.Host
	end     func()
	// readers are open, by their base and head.
	readers map[[2]string]*change.Reader
}

// ReadLanded returns what has landed after one commit, up to a tip. If the target has been rewritten and lacks
// that commit, it starts where the two parted. If this clone knows no such place, it starts nowhere.
func (s *Service) ReadLanded(ctx context.Context, since, tip string) (_ *Landed, err error) {
	l := &Landed{service: s, tip: tip, subject: s.Present(), readers: map[[2]string]*change.Reader{}}
	l.subject.State = nil // a job is given its own
	if since != "" && tip != "" {
		if since, err = s.Repo.Resolve(ctx, since); err == nil && since != "" {
			l.Since, err = s.Repo.MergeBase(ctx, tip, since)
		}
	}
	if err != nil {
		return nil, err
	}
	l.serve, l.end = gate.Serve(&l.subject)
	return l, nil
}

// Serve is a [runtime.Host]. The files of both sides can be read even if the change is too large to be.
func (l *Landed) Serve(ctx context.Context, request abi.Request, scope runtime.Scope) (result any, err error) {
	switch method := request.Method; {
	case l.tip == "" || method == abi.HostTasksRead || method == abi.HostHTTPFetch:
		return l.serve(ctx, request, scope)
	case method == abi.HostRepoRead || method == abi.HostRepoList:
		result, err = hostapi.Commits(landedSides{l})(ctx, request, scope)
	default:
		if err = l.compare(ctx); err == nil {
			return l.serve(ctx, request, scope)
		}
	}
	if errors.Is(err, fault.TooLarge) || errors.Is(err, fault.Invalid) { // the second is a name that is not UTF-8
		err = runtime.Refuse(abi.CodeTooLarge, "%v", err)
	}
	return result, err
}

// compare gives the subject its change, once.
func (l *Landed) compare(ctx context.Context) error {
	if l.subject.Content != nil {
		return nil
	}
	base := l.commit(abi.Base)
	content, err := l.open(ctx, base, l.tip)
	if err == nil {
		l.subject.Content, l.subject.Input.Change = content, abi.Change{Base: base, Head: l.tip, Files: content.Files()}
	}
	return err
}

func (l *Landed) commit(side abi.Side) string {
	if side == abi.Base && l.Since != "" {
		return l.Since
	}
	return l.tip
}

func (l *Landed) open(ctx context.Context, base, head string) (*change.Reader, error) {
	key := [2]string{base, head}
	if l.readers[key] == nil {
		content, err := change.Open(ctx, l.service.Repo, base, head)
		if err != nil {
			return nil, err
		}
		l.readers[key] = content
	}
	return l.readers[key], nil
}

// Close ends whatever the requests have left open.
func (l *Landed) Close() (err error) {
	l.end()
	for _, content := range l.readers {
		err = errors.Join(err, content.Close())
	}
	return err
}

// landedSides reads each side by itself, which takes no comparison.
type landedSides struct{ *Landed }

func (s landedSides) Read(ctx context.Context, side abi.Side, path string) ([]byte, string, error) {
	content, err := s.open(ctx, s.commit(side), s.commit(side))
	if err != nil {
		return nil, "", err
	}
	return content.Read(ctx, side, path)
}

func (s landedSides) List(ctx context.Context, side abi.Side) ([]string, error) {
	content, err := s.open(ctx, s.commit(side), s.commit(side))
	if err != nil {
		return nil, err
	}
	return content.List(ctx, side)
}
