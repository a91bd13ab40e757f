// Package evidence reads evidence for the reducer and for tasks, keeping what was read lately in memory.
package evidence

import (
	"bytes"
	"context"
	"sync"

	"chassis/domain"
	"chassis/domain/reducer"
	"chassis/storage"
)

const (
	// generationBytes bounds each of the cache's two generations.
	generationBytes = 8 << 20
	perDocument     = 256
	tailBytes       = 16 << 10
)

// Store is a cache over the database's evidence. It is safe for concurrent use.
type Store struct {
	db *storage.DB

	mu         sync.Mutex
	young, old map[domain.Digest]*reducer.Document
	size       int
}

// NewStore returns an empty cache.
func NewStore(db *storage.DB) *Store {
	return &Store{db: db, young: map[domain.Digest]*reducer.Document{}}
}

// In binds the store to a context.
func (s *Store) In(ctx context.Context) Reader { return Reader{ctx: ctx, store: s} }

// Remember saves a later read of evidence that has just been stored.
func (s *Store) Remember(blobs ...domain.Blob) {
	for _, blob := range blobs {
		s.keep(blob.Digest, reducer.NewDocument(blob.Content))
	}
}

func (s *Store) keep(digest domain.Digest, doc *reducer.Document) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.young[digest] != nil {
		return
	}
	if s.size > generationBytes {
		s.young, s.old, s.size = map[domain.Digest]*reducer.Document{}, s.young, 0
	}
	s.young[digest] = doc
	s.size += doc.Weight() + perDocument
}

func (s *Store) cached(digest domain.Digest) *reducer.Document {
	s.mu.Lock()
	defer s.mu.Unlock()
	if doc := s.young[digest]; doc != nil {
		return doc
	}
	return s.old[digest]
}

// Reader reads evidence for the length of one call.
type Reader struct {
	ctx   context.Context
	store *Store
}

// Document returns a piece of evidence, parsed.
func (r Reader) Document(digest domain.Digest) (*reducer.Document, error) {
	doc := r.store.cached(digest)
	if doc == nil {
		content, err := r.Content(digest)
		if err != nil {
			return nil, err
		}
		doc = reducer.NewDocument(content)
	}
	r.store.keep(digest, doc)
	return doc, nil
}

// Content returns a piece of evidence as it is stored.
func (r Reader) Content(digest domain.Digest) ([]byte, error) {
	return r.store.db.Evidence(r.ctx, digest)
}

// Tail returns the end of a transcript.
func (r Reader) Tail(digest domain.Digest) ([]byte, error) {
	head, size, err := r.store.db.EvidenceSlice(r.ctx, digest, 0, tailBytes)
	if err != nil || size <= tailBytes {
		return head, err
	}
	tail, _, err := r.store.db.EvidenceSlice(r.ctx, digest, size-tailBytes, tailBytes)
	// The first line was cut somewhere in its middle.
	_, whole, _ := bytes.Cut(tail, []byte("\n"))
	if len(whole) == 0 {
		return tail, err
	}
	return whole, err
}
