package rest

import (
	"context"
	"errors"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/paging"
)

// List is [API.Send] for all the pages of a list.
func (a *API) List(ctx context.Context, r Request, split abi.Paging) (httpx.Answer, error) {
	get := func(page paging.Page) (abi.ForgeResponse, error) {
		one, at := r, *r.URL
		at.RawQuery = page.Query.Encode()
		one.URL, one.keep = &at, func(answer httpx.Answer) bool { return page.Settled(abi.ForgeResponse(answer)) }
		answer, err := a.Send(ctx, one)
		return abi.ForgeResponse(answer), err
	}
	answer, err := paging.Collect(r.URL.Query(), split, get)
	if errors.Is(err, paging.ErrUneven) { // it may have changed under us, or a kept page may name a last one that is gone
		a.Kept.forget(r.URL)
		answer, err = paging.Collect(r.URL.Query(), split, get)
	}
	switch {
	case errors.Is(err, paging.ErrUneven):
		err = fault.Unavailable.New("%s: %w", r, err).WithHint("Try again. If it stays so, look for a proxy or a cache in front of the %s.", a.Peer)
	case errors.Is(err, paging.ErrTooLong):
		err = fault.TooLarge.New("%s: %w", r, err).WithHint("Close or split what has grown so large.")
	}
	return httpx.Answer(answer), err
}
