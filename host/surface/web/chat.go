package web

import (
	"context"
	"net/http"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/automation/chat"
)

func (c *console) chatEndpoints() []endpoint {
	return []endpoint{
		reading(c, "/api/chat", "Says how chat stands.", func(r *http.Request) (chat.Condition, error) { return api.ChatStatus(r.Context(), c.Client) }),
		acting("/api/chat/test", "Posts a message, with the token that this process has.",
			func(ctx context.Context, _ string, _ struct{}) (api.ChatOutcome, error) { return c.TestChat(ctx) }),
		acting("/api/chat/pardon", "Stops ignoring an account that chat has kept refusing.",
			func(ctx context.Context, _ string, in api.ChatAccount) (api.ChatOutcome, error) {
				return api.Pardon(ctx, c.Client, in)
			}),
	}
}

func (c *console) chatPage(r *http.Request) (page, error) {
	health, err := api.ChatStatus(r.Context(), c.Client)
	return page{Name: "chat", Tab: "home", Title: "Chat", Restless: health.Use != "", Data: health}, err
}
