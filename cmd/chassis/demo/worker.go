package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Part is what the scripted worker does for one task.
type Part struct {
	// Says is its transcript.
	Says string
	// Out holds the files for the output folder, and Changes those for the checkout.
	Out, Changes map[string][]byte
}

// task is as much of a task file as the script reads.
type task struct {
	Role, Stage string
	Attempt     int
	Outcomes    []string
	Item        struct {
		ID, Lens     string
		Files, Paths []string
		Findings     []finding
	}
	Context struct{ Findings []finding }
}

type finding struct{ ID, Title, Source string }

// object is JSON on its way out.
type object = map[string]any

// Play works out the part for a task file. It reads the checkout, and changes nothing.
func Play(taskFile []byte, checkout fs.FS) (Part, error) {
	var t task
	if err := json.Unmarshal(taskFile, &t); err != nil {
		return Part{}, fmt.Errorf("read the task: %w", err)
	}
	switch {
	case t.Role == "scoper":
		return answer("Dividing the shop into areas.", object{"outcome": "scoped", "areas": areas})
	case t.Role == "investigator":
		return investigate(t, checkout)
	case t.Role == "aggregator" && slices.Contains(t.Outcomes, "merged"):
		return merge(t)
	case t.Role == "aggregator":
		return group(t)
	case t.Role == "finding_auditor":
		return judge(t)
	case t.Role == "fixer":
		return fix(t, checkout)
	case t.Role == "operator":
		return decide(t)
	}
	return Part{}, fmt.Errorf("the script has no part for the role %q", t.Role)
}

// Work plays the part as a command worker, whose checkout is the working folder.
func Work(taskFile, out string, transcript io.Writer) error {
	content, err := os.ReadFile(taskFile)
	if err != nil {
		return err
	}
	part, err := Play(content, os.DirFS("."))
	if err != nil {
		return err
	}
	fmt.Fprintln(transcript, "Scripted worker, no model.", part.Says)
	for _, name := range slices.Sorted(maps.Keys(part.Changes)) {
		fmt.Fprintln(transcript, "Writing", name)
		err = errors.Join(err, os.WriteFile(name, part.Changes[name], 0o600))
	}
	for name, content := range part.Out {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, name), content, 0o600))
	}
	return err
}

func answer(says string, result object) (Part, error) {
	content, err := json.Marshal(result)
	return Part{Says: says, Out: map[string][]byte{"result.json": content}}, err
}

func decide(t task) (Part, error) {
	for _, d := range decisions {
		if slices.Contains(t.Outcomes, d.option) {
			return answer(d.reason, object{"outcome": d.option, "reason": d.reason})
		}
	}
	const reason = "The script has no answer to this question."
	return answer(reason, object{"outcome": "escalate", "reason": reason})
}
