package secret

import "strings"

// format is a provider's key: a fixed prefix, then a random body.
type format struct {
	kind     string
	prefix   string
	body     alphabet
	min, max int // the body's length
}

const (
	// shortestKey is the length of an AWS access key id.
	shortestKey = 20
	// longestBody bounds the formats whose length varies.
	longestBody = 4096
)

var formats = [...]format{
	{"AWS access key", "AKIA", upper | digit, 16, 16},
	{"AWS access key", "ASIA", upper | digit, 16, 16},
	{"age secret key", "AGE-SECRET-KEY-1", upper | digit, 58, 58},
	{"Amazon Bedrock API key", "ABSKQmVkcm9ja0FQSUtleS", alphanumeric, 8, longestBody},
	{"Atlassian token", "ATATT3", urlSafe, 100, longestBody},
	{"Databricks token", "dapi", lower | digit, 32, 32},
	{"Anthropic API key", "sk-ant-", urlSafe, 80, longestBody},
	{"DigitalOcean token", "dop_v1_", lower | digit, 64, 64},
	{"Docker Hub token", "dckr_pat_", urlSafe, 27, longestBody},
	{"GitHub token", "ghp_", alphanumeric, 36, longestBody},
	{"GitHub token", "gho_", alphanumeric, 36, longestBody},
	{"GitHub token", "ghu_", alphanumeric, 36, longestBody},
	{"GitHub token", "ghs_", urlSafe, 36, longestBody}, // newer ones hold an app's id and a JWT
	{"GitHub token", "ghr_", alphanumeric, 36, longestBody},
	{"GitHub token", "github_pat_", urlSafe, 82, longestBody},
	{"GitLab token", "glpat-", urlSafe, 20, longestBody},
	{"GitLab token", "gldt-", urlSafe, 20, longestBody},
	{"GitLab token", "glrt-", urlSafe, 20, longestBody},
	{"GitLab token", "glptt-", urlSafe, 20, longestBody},
	{"GitLab token", "gloas-", urlSafe, 20, longestBody},
	{"GitLab token", "glagent-", urlSafe, 20, longestBody},
	{"Google API key", "AIza", urlSafe, 35, 35},
	{"Google OAuth client secret", "GOCSPX-", urlSafe, 28, 28},
	{"Hugging Face token", "hf_", alphanumeric, 34, 34},
	{"Linear API key", "lin_api_", alphanumeric, 40, 40},
	{"New Relic API key", "NRAK-", upper | digit, 27, 27},
	{"Notion token", "ntn_", alphanumeric, 46, 46},
	{"npm token", "npm_", alphanumeric, 36, 36},
	{"OpenAI API key", "sk-proj-", urlSafe, 48, longestBody},
	{"OpenAI API key", "sk-svcacct-", urlSafe, 48, longestBody},
	{"OpenAI API key", "sk-admin-", urlSafe, 48, longestBody},
	{"OpenAI API key", "sk-", alphanumeric, 48, 48},
	{"OpenRouter API key", "sk-or-v1-", lower | digit, 64, 64},
	{"Perplexity API key", "pplx-", alphanumeric, 48, 48},
	{"PlanetScale token", "pscale_tkn_", urlSafe, 32, 64},
	{"PlanetScale password", "pscale_pw_", urlSafe, 32, 64},
	{"Postman API key", "PMAK-", urlSafe, 59, 59},
	{"PyPI token", "pypi-AgE", urlSafe, 50, longestBody},
	{"Shopify token", "shpat_", alphanumeric, 32, 32},
	{"Slack token", "xoxb-", urlSafe, 40, longestBody},
	{"Slack token", "xoxp-", urlSafe, 40, longestBody},
	{"Slack token", "xapp-", urlSafe, 40, longestBody},
	{"Stripe key", "sk_live_", alphanumeric, 24, longestBody},
	{"Stripe key", "rk_live_", alphanumeric, 24, longestBody},
}

// providerKey returns the kind of the first key in a line, or "".
func providerKey(line string) string {
	for start, end := range urlSafe.runs(line, shortestKey) {
		before, word, after := line[:start], line[start:end], line[end:]
		if strings.HasSuffix(before, `\`) {
			word = word[1:] // the letter of an escape such as \n
		}
		word = strings.TrimLeft(word, "-_") // as in ${TOKEN:-default}
		if kind := kindOf(before, word, after); kind != "" {
			return kind
		}
	}
	return ""
}

func kindOf(before, word, after string) string {
	if word == "" {
		return ""
	}
	for i := range formats {
		if f := &formats[i]; f.prefix[0] == word[0] && f.matches(word) {
			return f.kind
		}
	}
	switch {
	case isSendGridKey(before, word, after):
		return "SendGrid API key"
	case isDopplerToken(before, word):
		return "Doppler token"
	case strings.HasSuffix(before, "hvs.") && len(word) >= 24 && !isPlaceholder(word):
		return "Vault token"
	case isSlackWebhook(before, word):
		return "Slack webhook"
	case namesAWSSecret(word, after):
		return "AWS secret key"
	}
	return ""
}

func (f *format) matches(word string) bool {
	rest, ok := strings.CutPrefix(word, f.prefix)
	if !ok {
		return false
	}
	body := f.body.prefix(rest)
	// A body that stops in the middle of a name is only the start of that name.
	whole := len(body) == len(rest) || !alphanumeric.has(rest[len(body)])
	return whole && f.min <= len(body) && len(body) <= f.max && !isPlaceholder(body)
}

// isSendGridKey recognises "SG.", 22 characters, a dot and 43 more.
func isSendGridKey(before, word, after string) bool {
	if len(word) != 22 || !strings.HasSuffix(before, "SG.") || !strings.HasPrefix(after, ".") {
		return false
	}
	body := urlSafe.prefix(after[1:])
	return len(body) == 43 && !isPlaceholder(body)
}

// isDopplerToken recognises "dp.", a type, perhaps an environment, and a body.
func isDopplerToken(before, word string) bool {
	if len(word) < 40 || len(word) > 44 || !strings.HasSuffix(before, ".") {
		return false
	}
	const reach = 48
	_, parts, _ := strings.Cut(before[max(0, len(before)-reach):], "dp.")
	switch kind, environment, _ := strings.Cut(parts, "."); kind {
	case "ct", "pt", "st", "sa", "said", "scim", "audit":
		return len(environment) <= len(urlSafe.prefix(environment))+1 && !isPlaceholder(word)
	}
	return false
}

// isSlackWebhook recognises the 24 characters that end a webhook's address.
func isSlackWebhook(before, word string) bool {
	const reach = 64 // the host, and the ids of a team and a bot
	return len(word) == 24 && strings.HasSuffix(before, "/") &&
		strings.Contains(before[max(0, len(before)-reach):], "hooks.slack.com/services/") && !isPlaceholder(word)
}

// namesAWSSecret recognises an assignment of 40 characters, which have no
// prefix, by the name on its left.
func namesAWSSecret(word, after string) bool {
	const name = "aws_secret_access_key"
	if len(word) < len(name) || !strings.EqualFold(word[len(word)-len(name):], name) {
		return false
	}
	body := base64.prefix(strings.TrimLeft(after, " \t:=>,]\"'`"))
	return len(body) == 40 && upper.occursIn(body) && lower.occursIn(body) && !isPlaceholder(body)
}
