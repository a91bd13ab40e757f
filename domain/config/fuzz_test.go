package config

import (
	"os"
	"reflect"
	"testing"

	"chassis/domain/document/documenttest"
)

func FuzzParse(f *testing.F) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range append(documenttest.Examples(f, page), everyKey, "spend: {run: {usd: 1e30, tokens: -1}}", "min_free_disk: 9999999 TiB", "idle_timeout: 99999d") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(Path, []byte(text))
		// A run reads its frozen configuration again on every node.
		if again, againErr := Parse(Path, []byte(text)); !reflect.DeepEqual(c, again) || !reflect.DeepEqual(err, againErr) {
			t.Fatalf("a second reading differs: %v, then %v", err, againErr)
		}
		if err != nil {
			documenttest.WantHelpful(t, err, text)
			return
		}
		least := min(c.Spend.Run.Tokens, c.Spend.Day.Tokens, c.Spend.Dispatch.Tokens, int64(min(c.Spend.Run.USD, c.Spend.Day.USD, c.Spend.Dispatch.USD)), c.MinFreeDisk)
		if least < 0 || c.Parallel < 1 || c.Parallel > maxParallel || c.IdleTimeout <= 0 {
			t.Fatalf("a limit is out of range: %+v", c)
		}
	})
}
