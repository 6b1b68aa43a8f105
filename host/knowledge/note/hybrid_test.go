package note

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/internal/embedtest"
	"github.com/sluice/sluice/store"
)

const keyVariable, key = "TEST_EMBEDDINGS_KEY", "not-a-real-key"

func TestMain(m *testing.M) {
	if err := os.Setenv(keyVariable, key); err != nil {
		panic(err)
	}
	m.Run()
}

var synonyms = map[string]string{"picture": "photo", "tilted": "sideways", "miniature": "thumbnail"}

const photoNote, photoQuery = "A photo thumbnail is sideways", "tilted miniature picture"

func apply(t *testing.T, s *Service, source string) {
	t.Helper()
	require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error { return tx.AddPolicy(&store.Policy{Source: []byte(source)}) }))
}

// serve starts an endpoint, and names it in the policy.
func serve(t *testing.T, s *Service, options embedtest.Options, settings string) *embedtest.Server {
	t.Helper()
	options.Synonyms = synonyms
	server := embedtest.Start(options)
	t.Cleanup(server.Close)
	apply(t, s, fmt.Sprintf(`{"notes": {"embeddings": {"url": "%s/v1/", %s}}}`, server.URL, settings))
	return server
}

const usual = `"model": "m", "timeout": "1m", "token_env": "` + keyVariable + `"`

func find(t *testing.T, s *Service, text string) Found {
	t.Helper()
	found, err := s.Search(t.Context(), Query{Text: text, Limit: 10})
	require.NoError(t, err)
	return found
}

func catchUp(t *testing.T, s *Service) error {
	t.Helper()
	return s.Embeddings().CatchUp(t.Context(), func(int64) {})
}

func stateOf(t *testing.T, s *Service) *meaning.State {
	t.Helper()
	state, err := s.Embeddings().State(t.Context())
	require.NoError(t, err)
	return state
}

func sentTo(server *embedtest.Server) []string {
	requests, _ := server.Take()
	return slices.Concat(requests...)
}

func keepMany(t *testing.T, s *Service, count int) {
	t.Helper()
	require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error {
		for i := range count {
			n := store.Note{Kind: Discovery, Scope: everywhere, Text: fmt.Sprintf("a%d b%d c%d d%d", i, i, i%50, i%7)}
			require.NoError(t, tx.AddNote(&n, termsOfNote(n)))
		}
		return nil
	}))
}

func TestSearch_FindsByMeaningOnAnyScale(t *testing.T) {
	t.Parallel()
	for _, cone := range []int32{0, 3} { // in which unrelated texts have a cosine of 0.97 or more
		t.Run(fmt.Sprint(cone), func(t *testing.T) {
			s := newService(t)
			photo := keep(t, s, store.Note{Text: photoNote})
			keep(t, s, store.Note{Kind: Distress, Text: "Help, a photo thumbnail is sideways"})
			cdn := keep(t, s, store.Note{Text: "A CDN fronts everything"}) // the fake makes nothing of so short a word
			assert.Equal(t, []int64{cdn}, searched(t, s, "cdn loyalty"))
			assert.Equal(t, Found{Notes: []Note{}}, find(t, s, photoQuery))

			server := serve(t, s, embedtest.Options{Key: key, Cone: cone}, usual+`, "query_prefix": "q: ", "document_prefix": "d: "`)
			found := find(t, s, photoQuery)
			require.Len(t, found.Notes, 1)
			assert.Equal(t, []string{"meaning"}, found.Notes[0].FoundBy)
			assert.Equal(t, meaning.Method{By: meaning.Hybrid}, found.Method)
			assert.Empty(t, searched(t, s, "loyalty points expire"))
			sent := sentTo(server)
			assert.Subset(t, sent, []string{"q: " + photoQuery, "d: " + photoNote})
			assert.NotContains(t, strings.Join(sent, " "), "Help")

			keepMany(t, s, 270)
			assert.Contains(t, find(t, s, photoQuery).Method.Remark, "270 notes")
			require.NoError(t, catchUp(t, s))
			last := keep(t, s, store.Note{Text: "Each picture miniature is tilted"})
			assert.Equal(t, []int64{last, photo}, searched(t, s, photoQuery))
			assert.Equal(t, []int64{last, photo}, recalled(t, s, work.Spec{ID: "t", Title: photoQuery}))
			assert.Equal(t, []int64{last, photo}, paged(t, s, Listing{Search: photoQuery}))
			assert.Equal(t, []int64{last, photo}, paged(t, s, Listing{Search: "tilted"}))
			assert.Empty(t, searched(t, s, "loyalty points expire"))
			assert.Empty(t, searched(t, s, "cdn loyalty"), "one word by chance")
			assert.Equal(t, []int64{cdn}, searched(t, s, "cdn"))

			server.Take()
			require.NoError(t, catchUp(t, s))
			assert.Empty(t, sentTo(server))
		})
	}
}

// paged walks a listing one note at a time.
func paged(t *testing.T, s *Service, l Listing) (ids []int64) {
	t.Helper()
	for l.Limit = 1; ; {
		page, err := s.Notes(t.Context(), l)
		require.NoError(t, err)
		for _, n := range page.Items {
			ids = append(ids, n.ID)
		}
		if l.After = page.Next; l.After == "" {
			return ids
		}
	}
}

func TestSearch_GoesByWordsWhileTheEndpointFails(t *testing.T) {
	s := newService(t)
	photo := keep(t, s, store.Note{Text: photoNote})
	elsewhere := embedtest.Start(embedtest.Options{})
	defer elsewhere.Close()
	says := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	same := make([]string, 32)
	for i := range same {
		same[i] = fmt.Sprintf(`{"index": %d, "embedding": [1, 2]}`, i)
	}
	for remark, handler := range map[string]http.HandlerFunc{
		"answered 500: no [redacted]": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no "+key, http.StatusInternalServerError) },
		"answered 307":                http.RedirectHandler(elsewhere.URL+"/v1/embeddings", http.StatusTemporaryRedirect).ServeHTTP,
		"one vector for each text":    says("<html>"),
		"does not tell related":       says(`{"data": [` + strings.Join(same, ",") + `]}`),
		"in time":                     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		settings := usual
		if remark == "in time" {
			settings = strings.Replace(usual, "1m", "20ms", 1)
		}
		server := serve(t, s, embedtest.Options{Handler: handler}, settings)
		for range 2 {
			server.Take()
			found := find(t, s, "sideways photo")
			require.Len(t, found.Notes, 1, remark)
			assert.Equal(t, meaning.Words, found.Method.By)
			assert.Contains(t, found.Method.Remark, remark)
		}
		assert.NotContains(t, sentTo(server), "sideways photo", "the outage is remembered")
		assert.Contains(t, stateOf(t, s).Text, remark)

		server.Set(embedtest.Options{Synonyms: synonyms})
		assert.Empty(t, searched(t, s, photoQuery), "the outage is remembered")
		if remark == "in time" {
			serve(t, s, embedtest.Options{}, usual)
		}
		require.NoError(t, catchUp(t, s))
		assert.Equal(t, []int64{photo}, searched(t, s, photoQuery))
		assert.Zero(t, stateOf(t, s).FailingSince)
		require.NoError(t, s.DB.Update(t.Context(), func(tx *store.Tx) error { return tx.SaveEmbedded(store.Embedded{}) }))
	}
	assert.Empty(t, sentTo(elsewhere))
}

func TestSearch_LetsNoBadKeyHoldUpOthers(t *testing.T) {
	s := newService(t)
	photo := keep(t, s, store.Note{Text: photoNote})
	server := serve(t, s, embedtest.Options{}, `"model": "m", "token_env": "TEST_UNSET_KEY"`)
	assert.Contains(t, find(t, s, photoQuery).Method.Remark, "TEST_UNSET_KEY does not hold")
	assert.Empty(t, sentTo(server))

	server = serve(t, s, embedtest.Options{Key: "another"}, usual)
	assert.Contains(t, find(t, s, photoQuery).Method.Remark, "401: Incorrect API key provided: Bearer [redacted]")
	server.Set(embedtest.Options{Synonyms: synonyms})
	assert.Equal(t, []int64{photo}, searched(t, s, photoQuery))
}

func TestCatchUp_FollowsTheModel(t *testing.T) {
	s := newService(t)
	photo := keep(t, s, store.Note{Text: photoNote})
	server := serve(t, s, embedtest.Options{}, usual)
	require.NoError(t, catchUp(t, s))
	for _, swapped := range []embedtest.Options{{Seed: 1, Synonyms: synonyms}, {Dimensions: 1100, Synonyms: synonyms}} {
		server.Set(swapped)
		assert.Contains(t, find(t, s, photoQuery).Method.Remark, "changed its model")
		require.NoError(t, catchUp(t, s))
		assert.Equal(t, []int64{photo}, searched(t, s, photoQuery))
	}
	server = serve(t, s, embedtest.Options{Dimensions: 1100}, strings.Replace(usual, `"m"`, `"n"`, 1))
	assert.EqualValues(t, 1, stateOf(t, s).Missing)
	require.NoError(t, catchUp(t, s))
	assert.Contains(t, sentTo(server), photoNote)
}

func TestCatchUp_KeepsToTheEndpointsLimitsBesideOthers(t *testing.T) {
	s := newService(t)
	long := keep(t, s, store.Note{Text: strings.Repeat(photoNote+". ", 300)})
	keep(t, s, store.Note{Text: "poison"})
	keepMany(t, s, 100)
	serve(t, s, embedtest.Options{Refuses: func(texts []string) bool {
		return len(texts) > 10 || slices.ContainsFunc(texts, func(text string) bool { return len(text) > 500 || text == "poison" })
	}}, usual)
	failures := make(chan error)
	for range 3 {
		go func() { failures <- catchUp(t, s) }()
	}
	for range 3 {
		require.NoError(t, <-failures)
	}
	state := stateOf(t, s)
	assert.Zero(t, state.Missing)
	assert.Equal(t, 1, state.Refused)
	assert.Equal(t, []int64{long}, searched(t, s, photoQuery))
}
