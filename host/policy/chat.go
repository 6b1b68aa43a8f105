package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

const maxChatOperators = 500

// Chat says where people are told what needs them, and who may answer there. Use is "" if that is nowhere.
type Chat struct {
	Use        string            `json:"use" jsonschema:"The chat plugin: discord, slack or one that you added."`
	URL        string            `json:"url" jsonschema:"The address of the service's API, which alone gets the token. By default, Discord's or Slack's own."`
	TokenEnv   string            `json:"token_env" jsonschema:"The variable that holds the bot's token. By default CHAT_TOKEN."`
	SecretEnv  string            `json:"secret_env" jsonschema:"The variable that holds Slack's signing secret, or Discord's public key. Buttons and commands need it."`
	With       json.RawMessage   `json:"with" jsonschema:"The settings of the plugin, such as the channel's id."`
	Operators  map[string]string `json:"operators" jsonschema:"For the id of each account that may act, the operator's name in the log."`
	Digest     Digest            `json:"digest" jsonschema:"When to post the status. By default, never."`
	Triggers   []Trigger         `json:"triggers" jsonschema:"Patterns that make an operator's ordinary message a command."`
	ConsoleURL string            `json:"console_url" jsonschema:"The console's address, to which messages then link."`
}

// Digest says when the status is posted.
type Digest struct {
	Schedule string `json:"schedule" jsonschema:"A time of day, such as 09:00, or a cron schedule."`
	TimeZone string `json:"time_zone" jsonschema:"The schedule's zone, such as Europe/Berlin. By default UTC."`

	times Schedule
}

// On reports whether there is one.
func (d Digest) On() bool { return d.Schedule != "" }

// Next returns the first time after another at which it is due.
func (d Digest) Next(after time.Time) time.Time { return d.times.Next(after) }

// usualChats has the APIs of the built-in plugins. They are not the plugins' to give, since they say
// where the token goes.
var usualChats = map[string]string{"discord": "https://discord.com/api/v10", "slack": "https://slack.com/api"}

// On reports whether the policy names a chat.
func (c Chat) On() bool { return c.Use != "" }

// checkChat also fills in the defaults.
func (p *Policy) checkChat() error {
	n, c := p.root.Get("chat"), &p.Chat
	if !n.Exists() {
		return nil
	}
	c.URL, c.ConsoleURL = strings.TrimRight(cmp.Or(c.URL, usualChats[c.Use]), "/"), strings.TrimRight(c.ConsoleURL, "/")
	c.TokenEnv = cmp.Or(c.TokenEnv, "CHAT_TOKEN")
	if c.With == nil {
		c.With = json.RawMessage("{}")
	}
	err := cmp.Or(n.Require("use"), checkName(n.Get("use"), c.Use),
		checkSecretVariable(n.Get("token_env"), c.TokenEnv), checkSecretVariable(n.Get("secret_env"), c.SecretEnv))
	if err != nil {
		return err
	}
	others := *p
	others.Chat, others.Forge, others.Intake.Source = Chat{}, filledIfNamed(p.Forge), filledIfNamed(p.Intake.Source)
	switch api, console := plainURL(c.URL), plainURL(c.ConsoleURL); {
	case c.URL == "":
		return n.Errorf(`chat %q needs a "url"%s`, c.Use, jsonc.Suggest(c.Use, slices.Sorted(maps.Keys(usualChats)))).
			WithHint(`Add the address of its API. The built-in chats, discord and slack, need none.`)
	case api == nil || api.Scheme == "http" && !endpoint.IsLoopback(api.Hostname()): // the value may hold a password
		return n.Get("url").Errorf(`this must be an https address with no user or query, such as "https://slack.com/api"; only loopback may use http`)
	case c.ConsoleURL != "" && console == nil:
		return n.Get("console_url").Errorf(`this must be an address with no user, query or fragment, such as "https://sluice.example.com"`)
	case c.SecretEnv == c.TokenEnv:
		return n.Get("secret_env").Errorf("this variable holds the token").WithHint("Slack's signing secret, or Discord's public key, needs a variable of its own.")
	case slices.Contains(others.SecretVariables(), c.TokenEnv) || slices.Contains(others.SecretVariables(), c.SecretEnv):
		return n.Errorf("one of its variables holds a secret of another service, which must go nowhere else").WithHint(`Give chat a "token_env" and a "secret_env" of its own.`)
	}
	err = cmp.Or(c.checkOperators(n.Get("operators")), c.Digest.check(n.Get("digest")), c.checkTriggers(n.Get("triggers")))
	if err == nil && c.Use == "slack" && len(c.Triggers) > 0 && c.SecretEnv == "" {
		return n.Get("triggers").Errorf("no message could match, since none from Slack could be verified").WithHint(`Add "secret_env", the variable that holds the app's signing secret.`)
	}
	return err
}

func filledIfNamed(f Forge) Forge {
	if f.Use == "" {
		return f
	}
	return f.filled()
}

// plainURL returns nil for all but an http or https address with no more than a host and a path.
func plainURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(address, "?# <>|") || u.Scheme != "https" && u.Scheme != "http" {
		return nil
	}
	return u
}

func (c *Chat) checkOperators(n jsonc.Node) error {
	if len(c.Operators) > maxChatOperators {
		return n.Errorf("there are %d, and the limit is %d", len(c.Operators), maxChatOperators)
	}
	ids := map[string]string{"discord": `^\d{1,20}$`, "slack": `^[A-Z0-9]{1,30}$`}
	id, name := regexp.MustCompile(cmp.Or(ids[c.Use], `^\S{1,200}$`)), regexp.MustCompile(`^[\pL\pN]([\pL\pN\pM ._@+-]{0,62}[\pL\pN\pM])?$`)
	for account, value := range n.Members() {
		if !id.MatchString(account) {
			return value.Errorf("%.80q is not the id of an account", account).
				WithHint(`Each key is an id, which nobody can choose, and its value a name: "U012AB3CD": "ann" for Slack, or "80351110224678912": "ann" for Discord.`)
		}
		if !name.MatchString(c.Operators[account]) {
			return value.Want(`an operator's name, such as "ann", of up to 64 letters, digits and inner marks`)
		}
	}
	return nil
}

func (d *Digest) check(n jsonc.Node) error {
	if !n.Exists() {
		return nil
	} else if err := n.Require("schedule"); err != nil {
		return err
	}
	at := func(key string, err error) error {
		return n.Get(key).Errorf("%s", err.Error()).WithHint("%s", fault.From(err).Hint)
	}
	zone, err := ParseZone(d.TimeZone)
	if err != nil {
		return at("time_zone", err)
	}
	spec := strings.TrimSpace(d.Schedule)
	if t, err := time.Parse("15:04", spec); err == nil {
		spec = fmt.Sprintf("%d %d * * *", t.Minute(), t.Hour())
	} else if len(strings.Fields(spec)) < 2 && !strings.HasPrefix(spec, "@") || strings.Contains(spec, ":") {
		return n.Get("schedule").Want(`a time of day from "00:00" to "23:59", or a cron schedule`)
	}
	if d.times, err = ParseSchedule(spec, zone); err != nil {
		return at("schedule", err)
	}
	if first := d.Next(time.Unix(0, 0)); d.Next(first).Sub(first) < time.Hour {
		return n.Get("schedule").Errorf("that is more often than once an hour").WithHint(`For once a day, write a time, such as "09:00".`)
	}
	return nil
}

// grants describes, for a person to confirm, which token goes where.
func (c Chat) grants() []Grant {
	if !c.On() {
		return nil
	}
	return []Grant{{c.Use, abi.Capability(fmt.Sprintf("%s:%s,%s", abi.Chat, c.URL, c.TokenEnv))}}
}

// powers says, for a person to confirm, who can act from chat.
func (c Chat) powers() (sentences []string) {
	for _, account := range slices.Sorted(maps.Keys(c.Operators)) {
		sentences = append(sentences, fmt.Sprintf("The account %q of %s acts as the operator %s.", account, c.Use, c.Operators[account]))
	}
	for _, t := range c.Triggers {
		sentences = append(sentences, fmt.Sprintf("An operator's message in chat that matches %q is the command %q.", t.Match, t.Command))
	}
	return sentences
}

// checkChatPlugin makes sure that the policy's chat is on offer, and takes its settings.
func (s *Service) checkChatPlugin(ctx context.Context, a *Applied) error {
	n := a.Policy.root.Get("chat")
	if !a.Policy.Chat.On() {
		return nil
	}
	offer, err := s.loader.Offer(ctx, abi.KindChat, a.Lock)
	if err != nil {
		return err
	}
	p, err := offer.Find(a.Policy.Chat.Use)
	if err != nil {
		return n.Get("use").Errorf("%s", err.Error()).WithHint("`sluice plugin list` shows the chats. Add one of your own with `sluice plugin add FILE`.")
	}
	return CheckSettings(n.Get("with"), p)
}
