package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Protect makes the API report a branch as protected. Refusing pushes is up to the bare repository's own hook.
func (s *Server) Protect(branch string) { s.locked(func() { s.protected[branch] = true }) }

func (s *Server) git(args ...string) (string, error) {
	if s.bare == "" {
		return "", errors.New("the scripted GitHub has no bare repository")
	}
	cmd := exec.Command("git", slices.Concat([]string{"--git-dir", s.bare, "-c", "user.name=GitHub", "-c", "user.email=github@localhost"}, args)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// tip is empty for a branch that does not exist.
func (s *Server) tip(branch string) string {
	commit, _ := s.git("show-ref", "--verify", "--hash", "refs/heads/"+branch)
	return commit
}

func (s *Server) readRepository(w http.ResponseWriter, _ *http.Request) {
	branch, _ := s.git("symbolic-ref", "--short", "HEAD")
	respond(w, http.StatusOK, object{"id": 1, "full_name": Repository, "default_branch": cmp.Or(branch, "main")})
}

func (s *Server) readBranch(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if tip := s.tip(name); tip == "" {
		fail(w, http.StatusNotFound, "Branch not found")
	} else {
		respond(w, http.StatusOK, object{"name": name, "commit": object{"sha": tip}, "protected": s.protected[name]})
	}
}

// pullJSON is a pull request as lists show it. While it is open, its head follows its branch.
func (s *Server) pullJSON(i *Issue) object {
	shown := s.issueJSON(i)
	delete(shown, "pull_request")
	if i.State == "open" {
		i.head = cmp.Or(s.tip(i.Branch), i.head)
	}
	// Until the merge, merge_commit_sha names a trial merge that no branch holds.
	shown["merge_commit_sha"] = cmp.Or(i.MergeCommit, strings.Repeat("7", 40))
	shown["head"], shown["base"] = object{"ref": i.Branch, "sha": i.head}, object{"ref": i.base}
	return shown
}

func (s *Server) readPull(w http.ResponseWriter, _ *http.Request, i *Issue) {
	if i.Branch == "" {
		fail(w, http.StatusNotFound, "Not Found")
		return
	}
	shown := s.pullJSON(i)
	shown["merged"] = i.MergeCommit != ""
	respond(w, http.StatusOK, shown)
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request) {
	// A head without its owner filters nothing.
	_, branch, filtered := strings.Cut(r.FormValue("head"), ":")
	s.list(w, r, func(i *Issue) bool { return i.Branch != "" && (!filtered || i.Branch == branch) }, s.pullJSON)
}

func (s *Server) openPull(w http.ResponseWriter, r *http.Request) {
	given, valid := validCreation(w, r)
	if !valid {
		return
	}
	invalid := func(message string) {
		respond(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}})
	}
	switch ahead, err := s.git("rev-list", "--count", "refs/heads/"+given.Base+"..refs/heads/"+given.Head); {
	case err != nil:
		invalid("The head or the base is not a branch")
	case ahead == "0":
		invalid(fmt.Sprintf("No commits between %s and %s", given.Base, given.Head))
	case slices.ContainsFunc(s.issues, func(i *Issue) bool { return i.Branch == given.Head && i.base == given.Base && i.State == "open" }):
		invalid(fmt.Sprintf("A pull request already exists for acme:%s.", given.Head))
	default:
		s.writes[OpenPull]++
		pull := s.add(Login, given.Title, given.Body)
		pull.Branch, pull.base = given.Head, given.Base
		respond(w, http.StatusCreated, s.pullJSON(pull))
	}
}

// Merge merges a pull request in the bare repository, with a merge commit, and returns that.
func (s *Server) Merge(number int) (string, error) { return s.merge(number, false) }

// Squash merges it as one new commit that does not descend from its head.
func (s *Server) Squash(number int) (string, error) { return s.merge(number, true) }

func (s *Server) merge(number int, squash bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number < 1 || number > len(s.issues) || s.issues[number-1].Branch == "" || s.issues[number-1].State != "open" {
		return "", fmt.Errorf("there is no open pull request %d", number)
	}
	pull := s.issues[number-1]
	base, head := s.tip(pull.base), s.tip(pull.Branch)
	tree, err := s.git("merge-tree", "--write-tree", base, head)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", tree, "-m", fmt.Sprintf("%s (#%d)", pull.Title, number), "-p", base}
	if !squash {
		args = append(args, "-p", head)
	}
	commit, err := s.git(args...)
	if err != nil {
		return "", err
	}
	if _, err := s.git("update-ref", "refs/heads/"+pull.base, commit, base); err != nil {
		return "", err
	}
	pull.State, pull.MergeCommit, pull.head, pull.updated = "closed", commit, head, s.tick()
	return commit, nil
}
