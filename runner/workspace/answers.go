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

// ask returns the output of a command that depends on nothing but the full object
// names among its arguments. A failure is not remembered: the object may yet arrive.
func (r *Repo) ask(ctx context.Context, args ...string) (string, error) {
	if answer, found := r.answers.recall(args); found {
		return answer, ctx.Err()
	}
	answer, err := r.git().withEnv("GIT_LITERAL_PATHSPECS=1").output(ctx, args...)
	if err != nil {
		return "", err
	}
	// ls-tree succeeds without a file's object, and gives this for its size.
	if !strings.Contains(answer, " BAD\t") {
		r.answers.remember(args, answer)
	}
	return answer, nil
}

func treeQuestion(commit domain.Commit) []string {
	return []string{"rev-parse", "--verify", string(commit) + "^{tree}"}
}

// madeQuestion is remembered of the commits that this Repo has made.
func madeQuestion(commit domain.Commit) []string { return []string{"made", string(commit)} }
