package rest

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/sluice/sluice/host/sys/httpx"
)

const maxCacheBytes = 64 << 20

// Cache keeps answers that have an ETag. None is used until the service says that it is still
// right, which GitHub does not count against its rate limit. A nil cache keeps nothing.
type Cache struct {
	mu      sync.Mutex
	answers map[string]httpx.Answer // by URL
	size    int
}

func (c *Cache) get(r Request) (httpx.Answer, bool) {
	if c == nil || !r.Reads() {
		return httpx.Answer{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	answer, known := c.answers[r.URL.String()]
	return answer, known
}

func (c *Cache) put(r Request, answer httpx.Answer) {
	if c == nil || !r.Reads() || answer.Status != http.StatusOK {
		return
	}
	key, fit := r.URL.String(), answer.Headers["etag"] != "" && (r.keep == nil || r.keep(answer))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.drop(key); !fit {
		return
	}
	for other := range c.answers { // in no order, which serves a loop over more than fits better than dropping the oldest
		if c.size+weight(answer) <= maxCacheBytes {
			break
		}
		c.drop(other)
	}
	if c.answers == nil {
		c.answers = map[string]httpx.Answer{}
	}
	c.answers[key] = answer
	c.size += weight(answer)
}

// forget drops all the pages of a list.
func (c *Cache) forget(list *url.URL) {
	if c == nil {
		return
	}
	path, _, _ := strings.Cut(list.String(), "?")
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.answers {
		if other, _, _ := strings.Cut(key, "?"); other == path {
			c.drop(key)
		}
	}
}

func (c *Cache) drop(key string) {
	if answer, known := c.answers[key]; known {
		c.size -= weight(answer)
		delete(c.answers, key)
	}
}

func weight(answer httpx.Answer) int {
	const usualHeaders = 4 << 10
	return len(answer.Body) + usualHeaders
}

// refreshed returns a kept answer with the headers of the one that confirmed it.
func refreshed(kept, confirmation httpx.Answer) httpx.Answer {
	kept.Headers = maps.Clone(kept.Headers)
	maps.Copy(kept.Headers, confirmation.Headers)
	return kept
}
