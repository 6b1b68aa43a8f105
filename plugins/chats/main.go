// Chats is the module that holds Sluice's built-in chat services, which
// docs/guides/chat.md describes. It is not a public API; only sdk/... is.
package main

import (
	"github.com/sluice/sluice/plugins/chats/discord"
	"github.com/sluice/sluice/plugins/chats/slack"
	"github.com/sluice/sluice/sdk"
)

const version = sdk.Version("1.0.0")

func init() {
	sdk.Chat("discord", discord.Methods, version, sdk.Description("Speaks to Discord."))
	sdk.Chat("slack", slack.Methods, version, sdk.Description("Speaks to Slack."))
}

func main() {}
