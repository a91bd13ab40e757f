package catalog

import (
	"errors"
	"maps"
	"slices"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/profiles"
)

// Listed is a profile that a bare name stands for.
type Listed struct {
	Name    string `json:"name"`
	BuiltIn bool   `json:"built_in"`
	// File is empty for a built-in profile.
	File        string `json:"file,omitempty"`
	Description string `json:"description"`
	OK          bool   `json:"ok"`
	// Problem is the first thing wrong with one that is not valid.
	Problem string `json:"problem,omitempty"`
}

// List returns the built-in profiles and then the repository's, the broken ones included.
func List(repository Files) ([]Listed, error) {
	own, err := ownProfiles(repository)
	if err != nil {
		return nil, err
	}
	var all []Listed
	add := func(entry Listed, among Files) {
		loaded, err := Named(entry.Name, among)
		if problems, ok := errors.AsType[profile.Problems](err); ok {
			err = problems[:1]
		}
		if entry.OK = err == nil; entry.OK {
			entry.Description = loaded.Profile.Description
		} else {
			entry.Problem = domain.OneLine(err.Error())
		}
		all = append(all, entry)
	}
	for _, name := range profiles.Names() {
		add(Listed{Name: name, BuiltIn: true}, committed{})
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		add(Listed{Name: name, File: repository.Show(own[name][0])}, repository)
	}
	return all, nil
}
