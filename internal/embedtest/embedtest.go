// Package embedtest is a fake of an embeddings endpoint in the shape of OpenAI's. Its model is a sum
// of random vectors, one for each word, so it shows nothing of how well a real one would search.
//
// It is not a public API; only sdk/... is.
package embedtest

import (
	"encoding/json"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Options say how the fake behaves.
type Options struct {
	// Key, unless empty, must be the bearer token.
	Key string
	// Dimensions is 256 unless it is set, and Seed makes another model.
	Dimensions int
	Seed       uint64
	// Synonyms gives words the meaning of others.
	Synonyms map[string]string
	// Cone adds so many times one vector to each word's, which makes all texts look alike.
	Cone int32
	// Refuses, unless nil, says which requests get a 400.
	Refuses func(texts []string) bool
	// Handler, unless nil, answers in the model's place.
	Handler http.HandlerFunc
}

// Server is safe for concurrent use, and must be closed.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	options  Options
	words    map[string][]int8
	requests [][]string
	busy     time.Duration
}

// Start serves POST /v1/embeddings on loopback.
func Start(options Options) *Server {
	s := &Server{}
	s.Set(options)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", s.serve)
	s.Server = httptest.NewServer(mux)
	return s
}

// Set replaces the options.
func (s *Server) Set(options Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options, s.words = options, map[string][]int8{}; options.Dimensions == 0 {
		s.options.Dimensions = 256
	}
}

// Take returns the texts of each request since it was last called, and the time that they took.
func (s *Server) Take() (requests [][]string, busy time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, busy, s.requests, s.busy = s.requests, s.busy, nil, 0
	return requests, busy
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	var request struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	s.mu.Lock()
	options := s.options
	s.requests = append(s.requests, request.Input)
	s.mu.Unlock()
	switch given := r.Header.Get("Authorization"); {
	case options.Handler != nil:
		options.Handler(w, r)
	case options.Key != "" && given != "Bearer "+options.Key:
		http.Error(w, "Incorrect API key provided: "+given, http.StatusUnauthorized)
	case err != nil || request.Model == "" || len(request.Input) == 0 || slices.Contains(request.Input, "") || options.Refuses != nil && options.Refuses(request.Input):
		http.Error(w, "Invalid input", http.StatusBadRequest)
	default:
		_, _ = w.Write(s.answer(request.Input, began)) // the client may have gone
	}
}

// answer lists the vectors backwards, since only their indexes give the order.
func (s *Server) answer(texts []string, began time.Time) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	body := []byte(`{"object":"list","data":[`)
	for i, text := range slices.Backward(texts) {
		body = append(strconv.AppendInt(append(body, `{"index":`...), int64(i), 10), `,"embedding":[`...)
		for _, x := range s.embed(text) {
			body = append(strconv.AppendInt(body, int64(x), 10), ',')
		}
		body = append(body[:len(body)-1], "]},"...)
	}
	s.busy += time.Since(began)
	return append(body[:len(body)-1], "]}"...)
}

// embed knows a word by its first five letters, unless it has a digit, and leaves out the shortest.
func (s *Server) embed(text string) []int32 {
	sum, seen := make([]int32, s.options.Dimensions), map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) }) {
		if meant, has := s.options.Synonyms[word]; has {
			word = meant
		}
		if !strings.ContainsFunc(word, unicode.IsDigit) {
			if len(word) < 4 {
				continue
			}
			word = word[:min(len(word), 5)]
		}
		if !seen[word] {
			seen[word] = true
			for i, x := range s.word(word) {
				sum[i] += int32(x)
			}
		}
	}
	for i := 0; i < len(sum) && s.options.Cone > 0; i++ {
		sum[i] += s.options.Cone * int32(len(seen)) * int32(s.word("")[i]) //nolint:gosec // A text has few words.
	}
	return sum
}

func (s *Server) word(word string) []int8 {
	if s.words[word] == nil {
		hash := fnv.New64a()
		hash.Write([]byte(word))
		random, vector := rand.New(rand.NewPCG(hash.Sum64(), s.options.Seed)), make([]int8, s.options.Dimensions)
		for i := range vector {
			vector[i] = int8(random.NormFloat64() * 16)
		}
		s.words[word] = vector
	}
	return s.words[word]
}
