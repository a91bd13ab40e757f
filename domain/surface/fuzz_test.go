package surface_test

import (
	"bytes"
	"testing"

	"chassis/domain"
	"chassis/domain/surface"
)

func FuzzSnapshot(f *testing.F) {
	f.Add(sample().Encode())
	f.Add([]byte(`{"format": 1, "roles": [null]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		s, err := surface.Parse(content)
		if err != nil {
			if !domain.IsRefusal(err, domain.Invalid) {
				t.Fatal(err)
			}
			return
		}
		again, err := surface.Parse(s.Encode())
		if err != nil || !bytes.Equal(again.Encode(), s.Encode()) || again.Digest() != s.Digest() {
			t.Fatalf("%s does not read back as itself: %v", s.Encode(), err)
		}
	})
}
