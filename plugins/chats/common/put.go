// Package common has what the built-in chat services do alike.
//
// It is not a public API; only sdk/... is.
package common

import (
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/sluice/sluice/sdk/abi"
)

// MaxPages bounds the search of a channel's history, at 100 messages a page. Past it a message is
// posted again, which is better than never.
const MaxPages = 10

// clockSkew is how far a service's clock may be behind the host's.
const clockSkew = 5 * time.Minute

// Draft is a message in a service's own form.
type Draft interface {
	// Find returns the bots' messages since then that bear its mark.
	Find(since time.Time) ([]abi.ChatPosted, error)
	// Edit refuses with [abi.RefusedNotFound] if the message is gone, or will never take an edit.
	Edit(abi.ChatPosted) error
	// Post refuses likewise if its thread is gone or locked.
	Post() (abi.ChatPosted, error)
}

// Put edits the message, or else the one that an unsure try has left, or else posts it.
func Put(m abi.ChatMessage, draft Draft) (none abi.ChatPosted, _ error) {
	if m.Posted.ID != "" {
		return m.Posted, draft.Edit(m.Posted)
	}
	if !m.Unsure {
		return draft.Post()
	}
	since, err := time.Parse(time.RFC3339, m.Since)
	if err != nil {
		return none, fmt.Errorf("the time of the first try: %w", err)
	}
	// Without leave to read the history, it may be posted twice.
	found, err := draft.Find(since.Add(-clockSkew))
	if err != nil && !Refused(err, abi.RefusedForbidden) {
		return none, err
	}
	// The edit brings it up to date, and shows that no other bot has copied the mark.
	for _, posted := range found {
		if err := draft.Edit(posted); !Refused(err, abi.RefusedNotFound) {
			return posted, err
		}
	}
	return draft.Post()
}

// Mark is 16 characters that stand for a text. It is no secret.
func Mark(text string) string {
	sum := fnv.New64a()
	sum.Write([]byte(text))
	return fmt.Sprintf("%016x", sum.Sum64())
}

// Refuse returns an [abi.ChatRefusal].
func Refuse(code abi.RefusalCode, format string, args ...any) error {
	return &abi.ChatRefusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Refused reports whether an error is a refusal with this code.
func Refused(err error, code abi.RefusalCode) bool {
	refusal, ok := errors.AsType[*abi.ChatRefusal](err)
	return ok && refusal.Code == code
}
