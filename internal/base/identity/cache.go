package identity

import "sync"

// Each operation asks for a notebook's ID many times. These caches hold for as long as its file is untouched.
var (
	settled   cache // the notebooks whose IDs no other file can take back
	unmatched cache // those that match no record, as they have only been read
)

type cacheKey struct {
	home, path string
	stat
}

type cache struct {
	mu  sync.Mutex
	ids map[cacheKey]ID
}

func (c *cache) get(key cacheKey) (ID, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, ok := c.ids[key]
	return id, ok
}

func (c *cache) put(key cacheKey, id ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ids == nil || len(c.ids) >= 1024 {
		c.ids = map[cacheKey]ID{}
	}
	c.ids[key] = id
}
