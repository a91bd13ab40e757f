package workspace

import (
	"context"
	"strings"
	"sync"

	"chassis/domain"
)

// maxAnswers bounds the bytes that one Repo remembers. It holds the listing of some 40,000 files.
const maxAnswers = 4 << 20

// answers is what git has said about commits, which never change. The stages of
// a run ask the same things many times, and each asking would start a process.
type answers struct {
	mu    sync.Mutex
	known map[string]string
	bytes int
}

func (a *answers) recall(question []string) (string, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer, found := a.known[strings.Join(question, "\x00")]
	return answer, found
}

func (a *answers) remember(question []string, answer string) {
	key := strings.Join(question, "\x00")
	cost := len(key) + len(answer)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, found := a.known[key]; found || cost > maxAnswers {
		return
	}
	if a.known == nil || a.bytes+cost > maxAnswers {
		a.known, a.bytes = map[string]string{}, 0
	}
	a.known[key], a.bytes = answer, a.bytes+cost
}

// ask parses the output of a command that depends on nothing but the full object names among its
// arguments. If git or parse fails, nothing is remembered: a missing object may yet arrive.
func ask[T any](ctx context.Context, a *answers, g git, parse func(string) (T, error), args ...string) (parsed T, err error) {
	answer, found := a.recall(args)
	if err = ctx.Err(); !found {
		answer, err = g.output(ctx, args...)
	}
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(answer); err == nil && !found {
		a.remember(args, answer)
	}
	return parsed, err
}

func verbatim(answer string) (string, error) { return answer, nil }

func treeQuestion(commit domain.Commit) []string {
	return []string{"rev-parse", "--verify", string(commit) + "^{tree}"}
}
