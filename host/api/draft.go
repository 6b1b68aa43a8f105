package api

import "github.com/sluice/sluice/host/review/recur"

// Drafts returns the rules that are offered for findings which reviewers keep raising.
func (l Local) Drafts() recur.Service { return recur.Service{Service: l.host.Review} }
