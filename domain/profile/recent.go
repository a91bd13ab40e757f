package profile

import (
	"maps"
	"slices"
	"sync"
)

const maxRecent = 8

// recent holds the profiles that were read last, oldest first. Starting, carrying and
// verifying a run each thaw its profile, and compiling a long one's expressions is slow.
var recent struct {
	sync.Mutex
	parsed []parsed
}

type parsed struct {
	source  Source
	profile *Profile
}

func (p parsed) isOf(source Source) bool {
	return p.source.Name == source.Name && p.source.Main == source.Main && maps.Equal(p.source.Files, source.Files)
}

func remember(source Source, profile *Profile) {
	source.Files = maps.Clone(source.Files)
	recent.Lock()
	defer recent.Unlock()
	others := slices.DeleteFunc(recent.parsed, func(p parsed) bool { return p.isOf(source) })
	others = slices.Delete(others, 0, max(0, len(others)+1-maxRecent))
	others = append(others, parsed{source, profile})
	recent.parsed = others
}

// recall returns the profile of exactly this source, or nil.
func recall(source Source) *Profile {
	recent.Lock()
	defer recent.Unlock()
	if i := slices.IndexFunc(recent.parsed, func(p parsed) bool { return p.isOf(source) }); i >= 0 {
		return recent.parsed[i].profile
	}
	return nil
}

// recallUnchanged returns a recent profile whose main file and other files still hold the same bytes.
func recallUnchanged(name string, main []byte, read func(string) ([]byte, error)) (parsed, bool) {
	recent.Lock()
	all := slices.Clone(recent.parsed)
	recent.Unlock()
	for _, p := range slices.Backward(all) {
		if p.source.Name != name || p.source.Main != string(main) {
			continue
		}
		for relative, text := range p.source.Files {
			if read == nil {
				return parsed{}, false
			}
			if content, err := read(relative); err != nil || string(content) != text {
				return parsed{}, false
			}
		}
		remember(p.source, p.profile)
		p.source.Files = maps.Clone(p.source.Files)
		return p, true
	}
	return parsed{}, false
}

// onceEach lets a profile that has changed be parsed from the very bytes that were compared.
func onceEach(read func(string) ([]byte, error)) func(string) ([]byte, error) {
	reads := map[string]func() ([]byte, error){}
	return func(relative string) ([]byte, error) {
		if reads[relative] == nil {
			reads[relative] = sync.OnceValues(func() ([]byte, error) { return read(relative) })
		}
		return reads[relative]()
	}
}
