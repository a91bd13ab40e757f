package evidence

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/storage/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestTail(t *testing.T) {
	db := pgtest.Open(t)
	long := strings.Repeat("x", 2*tailBytes)
	for content, want := range map[string]string{
		"":                   "",
		"one\ntwo\n":         "one\ntwo\n",
		long + "\nthe end\n": "the end\n",
		long:                 long[:tailBytes],
	} {
		blob := domain.NewBlob([]byte(content))
		if err := db.PutEvidence(t.Context(), "run", "transcript", blob); err != nil {
			t.Fatal(err)
		}
		if got, err := NewStore(db).In(t.Context()).Tail(blob.Digest); err != nil || string(got) != want {
			t.Errorf("the tail of %d bytes is %.40q, %v; want %.40q", len(content), got, err, want)
		}
	}
}

func TestTheCacheKeepsWhatIsReadAndDropsTheRest(t *testing.T) {
	store := NewStore(pgtest.Open(t))
	// The database has neither, so only the cache can answer.
	used, unused := domain.NewBlob([]byte("used")), domain.NewBlob([]byte("unused"))
	store.Remember(used, unused)
	for i := range 16 {
		store.Remember(domain.NewBlob(fmt.Append(make([]byte, generationBytes/4), i)))
		if _, err := store.In(t.Context()).Document(used.Digest); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := store.In(t.Context()).Document(unused.Digest); !domain.IsRefusal(err, domain.NotFound) {
		t.Errorf("unused evidence gave %v", err)
	}
}
