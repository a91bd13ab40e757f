package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"chassis/domain"
	"chassis/domain/tasklist"
)

// IsList reports whether the input's value is a list.
func (t InputType) IsList() bool { return t == List || t == Tasks }

// Bind reads a new value of a changeable input, or the items to add to one that holds earlier.
func (in Input) Bind(given Given, earlier any) (any, error) {
	value, _, refusal := in.bind(map[string]Given{in.Name: given}, nil, earlier)
	if refusal != nil {
		return nil, refusal
	}
	return value, nil
}

// readTasks checks a task list, as it was written where that is known, so that each problem has its line.
func (in Input) readTasks(given Given, earlier any) (any, error) {
	content := []byte(given.Text)
	if given.Typed {
		var err error
		if content, err = json.Marshal(given.Value); err != nil {
			return nil, errors.New("it is not a JSON value")
		}
	}
	return tasklist.Read(cmp.Or(given.File, in.Name), content, tasklist.All(earlier))
}

func (in Input) refuseTasks(problems Problems, located bool) *domain.Refusal {
	const shown = 20
	lines := make([]string, min(len(problems), shown))
	for i, problem := range problems[:len(lines)] {
		if lines[i] = problem.Message + " " + problem.Remedy; located {
			lines[i] = problem.String()
		}
	}
	if len(problems) > shown {
		lines = append(lines, "More follow.")
	}
	return invalid("The input %s cannot be used:\n%s\n", in.Name, strings.Join(lines, "\n")).Then("Nothing was taken from it.")
}
