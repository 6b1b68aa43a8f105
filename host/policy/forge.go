package policy

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/sys/sandbox"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// Forge says where the repository's pull requests are, or the issues of its intake. Use is "" if the policy names no forge.
type Forge struct {
	Use              string   `json:"use" jsonschema:"The forge plugin: github, gitlab, gitea, forgejo or one that you added."`
	URL              string   `json:"url" jsonschema:"The forge's front page, which alone gets the credential. By default https://github.com or https://gitlab.com."`
	Repo             string   `json:"repo" jsonschema:"The repository's path on the forge, such as team/app, or a tracker's key for the project, such as APP."`
	TokenEnv         string   `json:"token_env" jsonschema:"The variable that holds the token. By default GITHUB_TOKEN, GITLAB_TOKEN, GITEA_TOKEN, FORGEJO_TOKEN or else FORGE_TOKEN."`
	App              ForgeApp `json:"app" jsonschema:"A GitHub App to act as, in place of a token."`
	WebhookSecretEnv string   `json:"webhook_secret_env" jsonschema:"The variable that holds the secret of the forge's webhooks."`
}

// ForgeApp is a GitHub App. ID is zero if there is none.
type ForgeApp struct {
	ID     int    `json:"id" jsonschema:"The App ID, from the App's settings."`
	KeyEnv string `json:"key_env" jsonschema:"The variable that holds the App's private key, as PEM."`
}

// usualForges has the defaults. They are not the plugins' to give, since they say which
// credential goes where.
var usualForges = map[string]Forge{
	"github":  {URL: "https://github.com", TokenEnv: "GITHUB_TOKEN"},
	"gitlab":  {URL: "https://gitlab.com", TokenEnv: "GITLAB_TOKEN"},
	"gitea":   {TokenEnv: "GITEA_TOKEN"},
	"forgejo": {TokenEnv: "FORGEJO_TOKEN"},
}

// Complete returns a forge that no policy file gave, checked and with its defaults.
func (f Forge) Complete() (Forge, error) {
	f = f.filled()
	if key, want := f.flaw(true); key != "" {
		return f, fault.Invalid.New("the forge's %s must be %s", key, want).WithHint(`Set it under "forge" in %s.`, Path)
	}
	return f, nil
}

func (f Forge) filled() Forge {
	usual := usualForges[f.Use]
	f.URL, f.Repo = strings.TrimRight(cmp.Or(f.URL, usual.URL), "/"), strings.TrimSuffix(strings.Trim(f.Repo, "/"), ".git")
	if site, err := url.Parse(f.URL); err == nil {
		site.Host = strings.ToLower(site.Host)
		f.URL = site.String()
	}
	if f.App == (ForgeApp{}) {
		f.TokenEnv = cmp.Or(f.TokenEnv, usual.TokenEnv, "FORGE_TOKEN")
	}
	return f
}

// flaw returns the first key whose value is wrong, and what it must be.
func (f Forge) flaw(mayBeTracker bool) (key, want string) {
	site, err := url.Parse(f.URL)
	_, builtin := usualForges[f.Use]
	switch {
	case err != nil || site.Hostname() == "" || site.User != nil || strings.ContainsAny(f.URL, "?#") ||
		site.Scheme != "https" && (site.Scheme != "http" || !endpoint.IsLoopback(site.Hostname())):
		return "url", `an https address with no user or query, such as "https://git.example.com"; only loopback may use http`
	case strings.HasSuffix(strings.TrimSuffix(site.Path, ".git"), "/"+f.Repo) || regexp.MustCompile(`/api/v\d$`).MatchString(site.Path) || site.Host == "api.github.com":
		return "url", "the forge's front page, not that of its API or of the repository"
	case mayBeTracker && !builtin && !strings.Contains(f.Repo, "/"):
		if !regexp.MustCompile(`^\w[\w-]*$`).MatchString(f.Repo) {
			return "repo", `the project's key, such as "APP"`
		}
	case !regexp.MustCompile(`^(/[\w~-][\w.~-]*|/\.[\w-][\w.-]*){2,}$`).MatchString("/" + f.Repo):
		return "repo", `the repository's path on the forge, such as "team/app"`
	}
	return "", ""
}

// credential names the variable that holds the token or the App's key.
func (f Forge) credential() string { return cmp.Or(f.App.KeyEnv, f.TokenEnv) }

// IssueSource returns where intake finds its issues. Its Use is "" if that is nowhere.
func (p *Policy) IssueSource() Forge { return cmp.Or(p.Intake.Source, p.Forge) }

// SecretVariables names those that hold the secrets of the forge, the source of issues and chat. No
// check, agent or hook may have them.
func (p *Policy) SecretVariables() []string {
	names := []string{p.Forge.credential(), p.Forge.WebhookSecretEnv, p.Intake.Source.credential(), p.Intake.Source.WebhookSecretEnv, p.Notes.Embeddings.TokenEnv, p.Chat.TokenEnv, p.Chat.SecretEnv}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// checkForge checks the forge and the source of issues, and fills in their defaults.
func (p *Policy) checkForge() error {
	n, source := p.root.Get("intake").Get("source"), &p.Intake.Source
	if err := cmp.Or(p.Forge.check(p.root.Get("forge"), false), source.check(n, true)); err != nil {
		return err
	}
	switch {
	case !n.Exists():
	case source.WebhookSecretEnv != "" && p.Forge.WebhookSecretEnv != "":
		return n.Get("webhook_secret_env").Errorf("only one site can send webhooks, and the forge does").WithHint("Remove this key. Sluice polls the source.")
	case source.WebhookSecretEnv != "" && source.WebhookSecretEnv == p.Forge.credential():
		return n.Get("webhook_secret_env").Errorf("this variable holds the forge's credential").WithHint("Give webhooks a secret of their own.")
	case source.credential() == p.Forge.WebhookSecretEnv || source.credential() == p.Forge.credential() && source.URL != p.Forge.URL:
		return n.Errorf("%s holds a secret of the forge, which must go nowhere else", source.credential()).WithHint(`Give the source a "token_env" of its own.`)
	}
	p.Sandbox.withheld = p.SecretVariables()
	return p.checkWithheld()
}

func (f *Forge) check(n jsonc.Node, mayBeTracker bool) error {
	if !n.Exists() {
		return nil
	}
	*f = f.filled()
	app := n.Get("app")
	if err := cmp.Or(n.Require("use", "repo"), checkName(n.Get("use"), f.Use)); err != nil {
		return err
	}
	if f.URL == "" {
		return n.Errorf(`forge %q needs a "url"`, f.Use).WithHint(`Add its front page, as in "url": "https://git.example.com". The built-in forges are github, gitlab, gitea and forgejo.`)
	}
	if key, want := f.flaw(mayBeTracker); key != "" { // the value is not repeated, since it may hold a password
		return n.Get(key).Errorf("this must be %s", want)
	}
	if app.Exists() {
		if _, builtin := usualForges[f.Use]; builtin && f.Use != "github" {
			return app.Errorf("only GitHub has Apps").WithHint(`Use "token_env" instead.`)
		}
		if n.Get("token_env").Exists() {
			return app.Errorf(`there is a "token_env" too`).WithHint("Keep one of them.")
		}
		if err := cmp.Or(app.Require("id", "key_env"), checkPositive(app.Get("id"), f.App.ID)); err != nil {
			return err
		}
	}
	if f.WebhookSecretEnv != "" && (f.WebhookSecretEnv == f.TokenEnv || f.WebhookSecretEnv == f.App.KeyEnv) {
		return n.Get("webhook_secret_env").Errorf("this variable holds the forge's credential").WithHint("Give webhooks a secret of their own.")
	}
	return cmp.Or(checkSecretVariable(n.Get("token_env"), f.TokenEnv), checkSecretVariable(app.Get("key_env"), f.App.KeyEnv),
		checkSecretVariable(n.Get("webhook_secret_env"), f.WebhookSecretEnv))
}

// checkSecretVariable never repeats the name, in case someone has put the secret in its place.
func checkSecretVariable(n jsonc.Node, name string) error {
	switch {
	case !n.Exists():
	case !regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`).MatchString(name):
		return n.Errorf("this must be the name of a variable, in capitals").WithHint(`Write it as in "FORGE_TOKEN". The secret itself never goes in the policy.`)
	case sandbox.IsBasic(name) || strings.HasPrefix(name, "SLUICE_") && !strings.HasPrefix(name, endpoint.SecretPrefix):
		return n.Errorf("that variable has another use").WithHint(`Choose one of its own, such as "FORGE_TOKEN".`)
	}
	return nil
}

// checkWithheld refuses a list that names one of the secret variables. A pattern just passes them over.
func (p *Policy) checkWithheld() error {
	check := func(n jsonc.Node, name string) error {
		if sandbox.Matches(p.SecretVariables(), name) {
			return n.Errorf("%s holds a secret of the forge or of another service, which no check or agent may have", name).WithHint("Give the command a token of its own, in another variable.")
		}
		return nil
	}
	err := checkEach(p.root.Get("sandbox").Get("env"), p.Sandbox.Env, check)
	for name, n := range p.root.Get("agents").Members() {
		err = cmp.Or(err, checkEach(n.Get("env"), p.Agents[name].Env, check))
	}
	return err
}

// grants describes, for a person to confirm, which credential goes where.
func (f Forge) grants() []Grant {
	if f.Use == "" {
		return nil
	}
	return []Grant{{f.Use, abi.Capability(fmt.Sprintf("%s:%s/%s,%s", abi.Forge, f.URL, f.Repo, f.credential()))}}
}

// checkForgePlugin makes sure that the policy's forge and its source of issues are on offer.
func (s *Service) checkForgePlugin(ctx context.Context, a *Applied) error {
	p := a.Policy
	if p.IssueSource().Use == "" {
		return nil
	}
	offer, err := s.loader.Offer(ctx, abi.KindForge, a.Lock)
	if err != nil {
		return err
	}
	find := func(n jsonc.Node, f Forge) error {
		if _, err := offer.Find(f.Use); err != nil && f.Use != "" {
			return n.Get("use").Errorf("%s", err.Error()).WithHint("`sluice plugin list` shows the forges. Add one of your own with `sluice plugin add FILE`.")
		}
		return nil
	}
	return cmp.Or(find(p.root.Get("forge"), p.Forge), find(p.root.Get("intake").Get("source"), p.Intake.Source))
}
