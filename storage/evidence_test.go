package storage_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"chassis/domain"
	"chassis/storage"
	"chassis/storage/pgtest"
)

func TestEvidenceComesBackWholeAndInParts(t *testing.T) {
	db := pgtest.Open(t)
	ctx := t.Context()
	const chunk = 256 << 10
	for i, size := range []int64{0, 0, 1, 1, chunk, chunk, 5*chunk + 7, 5*chunk + 7} {
		content := make([]byte, size)
		rand.Read(content)
		digest := domain.DigestOf(content)
		if i%2 == 0 {
			ok(t, db.PutEvidence(ctx, "r", "artifact", domain.NewBlob(content)))
		}
		stored, storedSize, err := db.PutEvidenceFrom(ctx, "r", "transcript", bytes.NewReader(content))
		ok(t, err)
		equal(t, stored == digest && storedSize == size, true)
		whole, err := db.Evidence(ctx, digest)
		ok(t, err)
		equal(t, bytes.Equal(whole, content), true)
		for _, span := range [][2]int64{{0, 0}, {0, 10}, {chunk - 3, chunk + 6}, {chunk, 1}, {3, math.MaxInt64}, {size, 5}, {math.MaxInt64, 5}} {
			part, total, err := db.EvidenceSlice(ctx, digest, span[0], span[1])
			ok(t, err)
			rest := content[min(span[0], size):]
			if total != size || !bytes.Equal(part, rest[:min(span[1], int64(len(rest)))]) {
				t.Errorf("size %d, span %v: got %d bytes of %d", size, span, len(part), total)
			}
		}
	}
}

func TestDamagedEvidenceIsRefused(t *testing.T) {
	db, conn := open(t)
	ctx, blob := t.Context(), domain.NewBlob([]byte("proof"))
	_, err := db.Evidence(ctx, blob.Digest)
	refused(t, err, domain.NotFound)
	ok(t, db.PutEvidence(ctx, "r", "artifact", blob))
	for _, damage := range []string{`UPDATE evidence_chunks SET content = 'spoof'`, `DELETE FROM evidence_chunks`} {
		execute(t, conn, damage)
		_, err = db.Evidence(ctx, blob.Digest)
		refused(t, err, domain.Broken)
	}
}

// shifting is a file that changes between two readings.
type shifting struct {
	*bytes.Reader
	content []byte
}

func (s shifting) Seek(offset int64, whence int) (int64, error) {
	s.content[0]++
	return s.Reader.Seek(offset, whence)
}

func TestFileThatChangesIsNotStored(t *testing.T) {
	db, conn := open(t)
	content := []byte("moving")
	var source io.ReadSeeker = shifting{bytes.NewReader(content), content}
	_, _, err := db.PutEvidenceFrom(t.Context(), "r", "bundle", source)
	refused(t, err, domain.Conflict)
	equal(t, count(t, conn, "evidence"), 0)
}

func TestEvidenceAndBundlesBelongToTheirRun(t *testing.T) {
	db := pgtest.Open(t)
	ctx, ours, theirs := t.Context(), domain.NewBlob([]byte("ours")), domain.NewBlob([]byte("theirs"))
	ok(t, db.PutEvidence(ctx, "r", "bundle", ours, ours))
	ok(t, db.PutEvidence(ctx, "other", "bundle", ours, theirs))
	links, err := db.RunEvidence(ctx, "r")
	ok(t, err)
	equal(t, fmt.Sprint(links), fmt.Sprint([]storage.EvidenceLink{{Digest: ours.Digest, Kind: "bundle", Size: 4}}))
	for digest, want := range map[domain.Digest]bool{ours.Digest: true, theirs.Digest: false} {
		has, err := db.HasEvidence(ctx, "r", digest)
		ok(t, err)
		equal(t, has, want)
	}
	for _, commit := range []domain.Commit{"bb", "aa", "bb"} {
		ok(t, db.PutBundle(ctx, "r", commit, ours.Digest))
	}
	bundles, err := db.Bundles(ctx, "r")
	ok(t, err)
	equal(t, fmt.Sprint(len(bundles), " ", bundles[0].Commit, bundles[1].Commit), "2 bbaa")
}

func TestLiveTranscriptKeepsABoundedTail(t *testing.T) {
	db, conn := open(t)
	ctx := t.Context()
	for range 8 {
		ok(t, db.AppendLive(ctx, "r", 1, make([]byte, 512<<10)))
	}
	ok(t, db.AppendLive(ctx, "r", 1, []byte("end")))
	ok(t, db.AppendLive(ctx, "r", 2, []byte("other")))
	equal(t, count(t, conn, "live_chunks WHERE work = 1"), 3)
	tail, err := db.Live(ctx, "r", 1, 5)
	ok(t, err)
	equal(t, string(tail), "\x00\x00end")
	ok(t, db.DropLive(ctx, "r", 1))
	tail, err = db.Live(ctx, "r", 1, 5)
	ok(t, err)
	equal(t, len(tail), 0)
	equal(t, count(t, conn, "live_chunks"), 1)
}

// BenchmarkLargeEvidence stores and reads back 200 MB, and reports the most heap that the process has had.
func BenchmarkLargeEvidence(b *testing.B) {
	const size = 200 << 20
	db := pgtest.Open(b)
	file, err := os.Create(filepath.Join(b.TempDir(), "bundle"))
	ok(b, err)
	defer file.Close()
	b.SetBytes(size)
	for b.Loop() {
		b.StopTimer()
		ok(b, second(io.CopyN(io.NewOffsetWriter(file, 0), rand.Reader, size)))
		b.StartTimer()
		digest, _, err := db.PutEvidenceFrom(b.Context(), "r", "bundle", file)
		ok(b, err)
		ok(b, db.CopyEvidence(b.Context(), digest, io.Discard))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapSys)/(1<<20), "heap-MB")
}
