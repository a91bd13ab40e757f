package archive_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/archive"
)

// spliced replaces some bytes of a text, at a position that wraps around.
func spliced(text string, at uint32, drop uint8, insert string) string {
	start := int(at) % (len(text) + 1)
	return text[:start] + insert + text[min(start+int(drop), len(text)):]
}

// rehashed gives each line of a log the hash of its bytes, and the link to the line before.
func rehashed(log string) string {
	var out []byte
	var was, now string
	for line := range strings.Lines(log) {
		at := strings.LastIndex(line, `,"hash":"`)
		if at < 0 {
			return log
		}
		body := []byte(strings.Replace(line[:at], was, now, 1) + "}")
		was, now = strings.Trim(line[at+len(`,"hash":`):], "\"}\n"), string(domain.DigestOf(body))
		out = append(append(out, runlog.Line(body, domain.Digest(now))...), '\n')
	}
	return string(out)
}

// The input is an edit to a real archive: to one of its members, or past the last of them, to the compressed file.
// The log is then hashed again, as a forger would, so that the edit reaches the replay.
func FuzzArchive(f *testing.F) {
	file := exported(f)
	sound := unpack(f, file)
	want, err := archive.VerifyFile(bytes.NewReader(file))
	if err != nil || !want.OK {
		f.Fatalf("%+v, %v", want, err)
	}
	for _, which := range []int{0, 1, 2, len(sound) - 2, len(sound) - 1, len(sound)} {
		f.Add(uint8(which), uint32(0), uint8(0), "")
		f.Add(uint8(which), uint32(700), uint8(1), "7")
		f.Add(uint8(which), uint32(1), uint8(0), `"event":null,"run":null,`)
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint32, drop uint8, insert string) {
		edited := []byte(spliced(string(file), at, drop, insert))
		if i := int(which) % (len(sound) + 1); i < len(sound) {
			members := slices.Clone(sound)
			if members[i].content = spliced(members[i].content, at, drop, insert); members[i].name == "log.jsonl" {
				members[i].content = rehashed(members[i].content)
			}
			edited = pack(t, members)
		}
		got, err := archive.VerifyFile(bytes.NewReader(edited))
		if err != nil && !domain.IsRefusal(err, domain.Invalid) || err == nil && got.OK != (got.Problem == "") || len(got.Problem) > 4096 {
			t.Fatalf("neither a verdict nor a refusal: %+v, %v", got, err)
		}
		if !got.OK {
			return
		}
		if got != want {
			t.Fatalf("it verifies as %+v, and was %+v", got, want)
		}
		// The first two members are checked for what they mean, and the others byte by byte, but for line ends.
		same := func(a, b member) bool {
			return a == b || a.name == "log.jsonl" && strings.Join(strings.Fields(a.content), " ") == strings.Join(strings.Fields(b.content), " ")
		}
		if !slices.EqualFunc(unpack(t, edited)[2:], sound[2:], same) {
			t.Fatal("a damaged archive verifies")
		}
	})
}
