package storage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

const (
	// chunkSize is also in store_evidence. Readers go by each chunk's offset and rely on neither.
	chunkSize = 256 << 10
	// copyWindow is how much CopyEvidence holds at a time.
	copyWindow = 4 * chunkSize
)

// EvidenceLink says that a run refers to a piece of evidence, and as what.
type EvidenceLink struct {
	Digest domain.Digest
	Kind   string
	Size   int64
}

func checkBlobs(blobs []domain.Blob) error {
	for _, blob := range blobs {
		if domain.DigestOf(blob.Content) != blob.Digest {
			return fmt.Errorf("evidence %q does not hash to its address", blob.Digest)
		}
	}
	return nil
}

func sum(hasher hash.Hash) domain.Digest { return domain.Digest(hex.EncodeToString(hasher.Sum(nil))) }

// PutEvidence stores blobs, once each, and links them to a run, which need not
// exist yet. kind is a label of at most 64 characters, such as "transcript".
func (db *DB) PutEvidence(ctx context.Context, run, kind string, blobs ...domain.Blob) error {
	if err := checkBlobs(blobs); err != nil || len(blobs) == 0 {
		return err
	}
	runs, digests, contents := make([]string, len(blobs)), make([]string, len(blobs)), make([][]byte, len(blobs))
	for i, blob := range blobs {
		runs[i], digests[i], contents[i] = run, string(blob.Digest), notNull(blob.Content)
	}
	return db.exec(ctx, "store evidence", `SELECT store_evidence($1, $2, $3, $4)`, runs, kind, digests, contents)
}

// PutEvidenceFrom is PutEvidence for content of any size, in constant memory. It
// reads source from its start, twice.
func (db *DB) PutEvidenceFrom(ctx context.Context, run, kind string, source io.ReadSeeker) (digest domain.Digest, size int64, err error) {
	hasher := sha256.New()
	if _, err = source.Seek(0, io.SeekStart); err == nil {
		size, err = io.Copy(hasher, source)
	}
	if err != nil {
		return "", 0, fmt.Errorf("read evidence to store: %w", err)
	}
	digest = sum(hasher)
	err = transact(ctx, db.pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `INSERT INTO evidence (digest, size) VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, size)
		if err == nil && tag.RowsAffected() == 1 {
			err = putChunks(ctx, tx, digest, size, source)
		}
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO run_evidence (run, digest, kind) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, run, digest, kind)
		return err
	})
	if err != nil {
		return "", 0, db.failed("store evidence", err)
	}
	return digest, size, nil
}

func putChunks(ctx context.Context, tx pgx.Tx, digest domain.Digest, size int64, source io.ReadSeeker) error {
	if _, err := source.Seek(0, io.SeekStart); err != nil {
		return err
	}
	hasher := sha256.New()
	content := io.TeeReader(io.LimitReader(source, size), hasher)
	var chunk bytes.Buffer
	for start := int64(0); start < size; start += chunkSize {
		chunk.Reset()
		if _, err := chunk.ReadFrom(io.LimitReader(content, chunkSize)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO evidence_chunks (digest, start, content) VALUES ($1, $2, $3)`, digest, start, chunk.Bytes())
		if err != nil {
			return err
		}
	}
	if sum(hasher) != digest {
		return domain.Refuse(domain.Conflict, "A file changed while it was being stored as evidence.").
			Then("Stop whatever writes to it and try again.")
	}
	return nil
}

// Evidence returns the content at an address. It is a NotFound refusal when
// there is none, a Pruned one when it was, and a Broken one when the stored bytes have another hash.
func (db *DB) Evidence(ctx context.Context, digest domain.Digest) ([]byte, error) {
	var content bytes.Buffer
	if err := db.CopyEvidence(ctx, digest, &content); err != nil {
		return nil, err
	}
	return notNull(content.Bytes()), nil
}

// CopyEvidence is Evidence in constant memory. The hash is known only at the end,
// so after a Broken refusal the caller must discard what was written. A slow
// writer holds no connection.
func (db *DB) CopyEvidence(ctx context.Context, digest domain.Digest, to io.Writer) error {
	hasher := sha256.New()
	for offset, size := int64(0), int64(1); offset < size; offset += copyWindow {
		part, total, err := db.EvidenceSlice(ctx, digest, offset, copyWindow)
		if err != nil {
			return err
		}
		if _, err := io.MultiWriter(hasher, to).Write(part); err != nil {
			return fmt.Errorf("copy evidence %s: %w", digest.Short(), err)
		}
		size = total
	}
	if sum(hasher) != digest {
		return brokenEvidence(digest)
	}
	return nil
}

func brokenEvidence(digest domain.Digest) error {
	return domain.Refuse(domain.Broken, "Evidence %s no longer matches its hash.", digest.Short()).
		Then("The database was altered or damaged. Restore it from a backup.")
}

// EvidenceSlice returns up to length bytes from offset, and the whole size. A
// part cannot be checked against the hash.
func (db *DB) EvidenceSlice(ctx context.Context, digest domain.Digest, offset, length int64) (part []byte, size int64, err error) {
	if offset < 0 || length < 0 {
		return nil, 0, domain.Refuse(domain.Invalid, "A part of evidence cannot have a negative offset or length.").
			Then("Count from 0.")
	}
	err = db.pool.QueryRow(ctx, `
		SELECT e.size, (
			SELECT string_agg(
				substring(c.content FROM (greatest($2::bigint - c.start, 0) + 1)::int
				          FOR least(w.stop - greatest($2, c.start), length(c.content))::int),
				''::bytea ORDER BY c.start)
			FROM evidence_chunks c
			WHERE c.digest = $1 AND $2 < w.stop AND c.start < w.stop
				AND c.start >= (SELECT max(start) FROM evidence_chunks WHERE digest = $1 AND start <= $2))
		FROM evidence e, LATERAL (SELECT $2 + least($3::bigint, e.size - $2) AS stop) w
		WHERE e.digest = $1`, digest, offset, length).Scan(&size, &part)
	switch {
	case absent(err):
		return nil, 0, db.noEvidence(ctx, digest)
	case err != nil:
		return nil, 0, db.failed("read evidence", err)
	case int64(len(part)) != max(0, min(length, size-offset)):
		return nil, 0, brokenEvidence(digest)
	}
	return part, size, nil
}

// RunEvidence lists a run's evidence by digest. A piece linked under two kinds appears twice.
func (db *DB) RunEvidence(ctx context.Context, run string) ([]EvidenceLink, error) {
	return list(ctx, db, "list the evidence", pgx.RowToStructByPos[EvidenceLink], `
		SELECT digest, kind, size FROM run_evidence JOIN evidence USING (digest) WHERE run = $1 ORDER BY digest, kind`, run)
}

// HasEvidence reports whether the run refers to the evidence, which may have been pruned.
func (db *DB) HasEvidence(ctx context.Context, run string, digest domain.Digest) (bool, error) {
	_, found, err := find(ctx, db, "look for evidence", pgx.RowTo[string],
		`SELECT run FROM run_evidence WHERE run = $1 AND digest = $2
		UNION ALL SELECT run FROM pruned_evidence WHERE run = $1 AND digest = $2`, run, digest)
	return found, err
}

// Bundle is a git bundle, stored as evidence, that holds a commit of a run.
type Bundle struct {
	Commit domain.Commit
	Digest domain.Digest
}

// PutBundle records that stored evidence is the bundle of a commit. The first bundle of a commit stays.
func (db *DB) PutBundle(ctx context.Context, run string, commit domain.Commit, digest domain.Digest) error {
	return db.exec(ctx, "record a bundle",
		`INSERT INTO bundles (run, commit, digest) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, run, commit, digest)
}

// Bundles returns a run's bundles in the order that they were put.
func (db *DB) Bundles(ctx context.Context, run string) ([]Bundle, error) {
	return list(ctx, db, "list the bundles", pgx.RowToStructByPos[Bundle],
		`SELECT commit, digest FROM bundles WHERE run = $1 ORDER BY number`, run)
}
