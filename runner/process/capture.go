package process

import (
	"fmt"
	"slices"
	"sync"
)

// Capture keeps the head and the tail of what is written to it. It is safe for concurrent use.
type Capture struct {
	mu                   sync.Mutex
	headLimit, tailLimit int
	head                 []byte
	tail                 []byte // a ring once it is full
	oldest               int    // where the ring begins
	dropped              int64
}

// NewCapture returns a capture that keeps at most limit bytes.
func NewCapture(limit int) *Capture {
	limit = max(limit, 0)
	return &Capture{headLimit: limit / 2, tailLimit: limit - limit/2}
}

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(p), c.headLimit-len(c.head))
	c.head = append(c.head, p[:n]...)
	rest := p[n:]
	n = min(len(rest), c.tailLimit-len(c.tail))
	c.tail = append(c.tail, rest[:n]...)
	rest = rest[n:]

	c.dropped += int64(len(rest))
	rest = rest[max(0, len(rest)-c.tailLimit):]
	for len(rest) > 0 {
		n = copy(c.tail[c.oldest:], rest)
		c.oldest = (c.oldest + n) % c.tailLimit
		rest = rest[n:]
	}
	return len(p), nil
}

// Bytes returns a copy of what was kept. A line in the middle, which does not
// count towards the limit, says how much was dropped there.
func (c *Capture) Bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	var mark []byte
	if c.dropped > 0 {
		mark = fmt.Appendf(nil, "\n[... %d bytes cut ...]\n", c.dropped)
	}
	return slices.Concat(c.head, mark, c.tail[c.oldest:], c.tail[:c.oldest])
}

// Cut reports whether anything was dropped.
func (c *Capture) Cut() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dropped > 0
}
