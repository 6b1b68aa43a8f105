package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/policy"
)

func TestParse_Embeddings(t *testing.T) {
	parse := func(settings, rest string) (*policy.Policy, error) {
		return policy.Parse("p", []byte(`{"notes": {"embeddings": {"model": "m", `+settings+`}}`+rest+`}`))
	}
	for _, url := range []string{"https://a.example/v1", "https://a.example/v1/", "https://a.example/v1/embeddings"} {
		p, err := parse(`"url": "`+url+`", "token_env": "KEY"`, "")
		require.NoError(t, err)
		assert.Equal(t, "https://a.example/v1/embeddings", p.Notes.Embeddings.URL)
		assert.Equal(t, []string{"KEY"}, p.SecretVariables())
	}
	const url = `"url": "https://a.example/v1", `
	for _, c := range [][3]string{
		{``, ``, `"url" is missing`},
		{`"url": "http://a.example"`, ``, "only loopback may use http"},
		{`"url": "https://me:word@a.example"`, ``, "no user"},
		{url + `"dimensions": 9000`, ``, "the limit is 8192"},
		{url + `"token_env": "sk-abc"`, ``, "name of a variable"},
		{url + `"token_env": "GITHUB_TOKEN"`, `, "forge": {"use": "github", "repo": "a/b"}`, "secret of another service"},
		{url + `"token_env": "KEY"`, `, "sandbox": {"env": ["KEY"]}`, "no check or agent may have"},
	} {
		_, err := parse(c[0], c[1])
		assert.ErrorContains(t, err, c[2])
	}
}
