package perform

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/domain/document"
	"chassis/domain/profile"
	"chassis/domain/reducer"
	"chassis/domain/state"
)

// Contents is a submission that comes in a message, from someone who may not be able to write the handoff's folder.
type Contents struct {
	// Result is nil when the output folder has it.
	Result []byte
	// Artifacts is by the names that the stage declares.
	Artifacts map[string]string
	// Files is by path in the checkout. A nil one is deleted.
	Files map[string]*string
}

// Holds reports whether a handoff's folder is in this node's home.
func (p *Performer) Holds(run string, v *state.Visit) bool {
	return filepath.Dir(v.Work.Launch.Handoff) == p.handoffs(run)
}

// Restore lays a handoff of this home out again if its checkout is gone.
func (p *Performer) Restore(ctx context.Context, def *reducer.Definition, s *state.State, v *state.Visit) error {
	j := &job{Job: Job{Def: def, State: s, Visit: v}, Performer: p, session: p.Session(s.Start), work: v.Work}
	defer j.cleanUp()
	// That refusal tells a submitter that the checkout is new.
	if err := j.replaceLostHandoff(ctx); !domain.IsRefusal(err, domain.NotFound) {
		return err
	}
	return nil
}

// Fill writes a submission's contents into its handoff's folder, and nowhere else.
func (p *Performer) Fill(ctx context.Context, def *reducer.Definition, s *state.State, v *state.Visit, c Contents) error {
	if c.Result == nil && len(c.Artifacts)+len(c.Files) == 0 {
		return nil
	}
	if !p.Holds(s.Run, v) {
		return domain.Refuse(domain.NotFound, "The handoff's folder is not in this home.").
			Then("Submit on the machine, and with the CHASSIS_HOME, that made the handoff.")
	}
	j := &job{Job: Job{Def: def, State: s, Visit: v}, Performer: p, session: p.Session(s.Start), work: v.Work}
	defer j.cleanUp()
	out, err := c.outputs(j.stage())
	if err == nil {
		err = c.checkFiles(v.Work)
	}
	if err == nil {
		err = j.replaceLostHandoff(ctx)
	}
	if err != nil {
		return err
	}
	h := state.HandoffIn(v.Work.Launch.Handoff)
	if err := errors.Join(putFiles(h.Checkout, c.Files), putFiles(h.Out, out)); err != nil {
		return domain.Refuse(domain.Invalid, "A file could not be written: %v.", err).Then(nothingSpent)
	}
	return nil
}

// DropResult removes a result that Fill wrote, so that a later submission cannot pass it off as its own.
func DropResult(out string) {
	_ = os.Remove(filepath.Join(out, resultFile)) // at worst it is refused as unchanged
}

const nothingSpent = "Nothing was submitted, and no retry was spent."

// outputs gives the result and the artifacts their paths in the output folder.
func (c Contents) outputs(stage *profile.Stage) (map[string]*string, error) {
	out, paths := map[string]*string{}, map[string]string{}
	for _, a := range stage.Artifacts {
		paths[a.Name] = a.Path
	}
	for name, content := range c.Artifacts {
		if paths[name] == "" {
			return nil, domain.Refuse(domain.Invalid, "The task has no artifact %q.", domain.Clip(name, 100)).
				Then("%s %s", document.Suggest(name, slices.Sorted(maps.Keys(paths))), nothingSpent)
		}
		out[paths[name]] = &content
	}
	if c.Result != nil {
		out[resultFile] = new(string(c.Result))
	}
	return out, nil
}

func (c Contents) checkFiles(w *state.Work) error {
	if len(c.Files) > 0 && !w.Writes() {
		return domain.Refuse(domain.Invalid, "This task only reads, so it takes no files.").Then(nothingSpent)
	}
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	for path := range c.Files {
		if !filepath.IsLocal(path) || slices.ContainsFunc(strings.Split(path, "/"), isGit) {
			return domain.Refuse(domain.Invalid, "%q is not a file of the checkout.", domain.Clip(path, 200)).
				Then("Give a path from the repository's root. " + nothingSpent)
		}
	}
	return nil
}

func putFiles(dir string, files map[string]*string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path] == nil {
			if err = root.Remove(path); errors.Is(err, os.ErrNotExist) {
				err = nil
			}
		} else if err = root.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = root.WriteFile(path, []byte(*files[path]), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
