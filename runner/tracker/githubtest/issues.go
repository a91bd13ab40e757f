package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Issue is an issue or a pull request, which share their numbers.
type Issue struct {
	Number      int
	Title, Body string
	// State is open or closed, and Reason the state_reason.
	State, Reason string
	Labels        []string
	// Branch is a pull request's, and empty for an issue. MergeCommit is set once it is merged.
	Branch, MergeCommit string

	author, base, head string
	created, updated   time.Time
	// edits has the newest first. unlisted counts the lists that will still lack the issue.
	events, edits        []object
	unlisted             int
	deleted, transferred bool
}

// Ref is how Chassis names an issue of this server.
func Ref(number int) string { return fmt.Sprintf("github:%s#%d", Repository, number) }

func (s *Server) add(by, title, body string) *Issue {
	now := s.tick()
	issue := &Issue{Number: len(s.issues) + 1, Title: title, Body: body, State: "open", author: by, created: now, updated: now, unlisted: s.lag}
	s.issues = append(s.issues, issue)
	return issue
}

// AddIssue opens an issue as a person would, and returns its number.
func (s *Server) AddIssue(by, title, body string) (number int) {
	s.locked(func() { number = s.add(by, title, body).Number })
	return number
}

// Issues returns all issues and pull requests, in the order of their numbers.
func (s *Server) Issues() (all []Issue) {
	s.locked(func() {
		for _, issue := range s.issues {
			all = append(all, *issue)
		}
	})
	return all
}

func (s *Server) change(number int, do func(*Issue)) {
	s.locked(func() {
		s.issues[number-1].updated = s.tick()
		do(s.issues[number-1])
	})
}

// Edit replaces an issue's text.
func (s *Server) Edit(number int, by, body string) {
	s.change(number, func(i *Issue) {
		// The first edit also enters the original into the history.
		if i.edits == nil {
			i.edits = []object{{"editedAt": i.created, "editor": object{"login": i.author}}}
		}
		i.Body, i.edits = body, slices.Insert(i.edits, 0, object{"editedAt": s.now, "editor": object{"login": by}})
	})
}

func (s *Server) record(i *Issue, event, by string, more object) {
	s.events++
	more["id"], more["event"], more["actor"], more["created_at"] = s.events, event, object{"login": by}, s.now
	i.events = append(i.events, more)
}

// Label sets a label.
func (s *Server) Label(number int, by, label string) {
	s.change(number, func(i *Issue) {
		if !slices.Contains(i.Labels, label) {
			i.Labels = append(slices.Clone(i.Labels), label)
			s.record(i, "labeled", by, object{"label": object{"name": label}})
		}
	})
}

// Unlabel removes one.
func (s *Server) Unlabel(number int, by, label string) {
	s.change(number, func(i *Issue) {
		i.Labels = slices.DeleteFunc(slices.Clone(i.Labels), func(l string) bool { return l == label })
		s.record(i, "unlabeled", by, object{"label": object{"name": label}})
	})
}

// SetState closes or reopens an issue or a pull request, as a person would.
func (s *Server) SetState(number int, state, reason string) {
	s.change(number, func(i *Issue) { i.State, i.Reason = state, reason })
}

// Delete makes an issue answer 410.
func (s *Server) Delete(number int) { s.change(number, func(i *Issue) { i.deleted = true }) }

// Transfer moves an issue to another repository, to which it then redirects.
func (s *Server) Transfer(number int) { s.change(number, func(i *Issue) { i.transferred = true }) }

func (s *Server) onIssue(answer func(http.ResponseWriter, *http.Request, *Issue)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch number, _ := strconv.Atoi(r.PathValue("number")); {
		case number < 1 || number > len(s.issues):
			fail(w, http.StatusNotFound, "Not Found")
		case s.issues[number-1].deleted:
			fail(w, http.StatusGone, "This issue was deleted")
		case s.issues[number-1].transferred:
			http.Redirect(w, r, s.URL+"/repositories/2/issues/9001", http.StatusMovedPermanently)
		default:
			answer(w, r, s.issues[number-1])
		}
	}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (s *Server) issueJSON(i *Issue) object {
	shown := object{
		"number": i.Number, "title": i.Title, "body": orNull(i.Body), "state": i.State, "state_reason": orNull(i.Reason), "user": object{"login": i.author},
		"html_url": fmt.Sprintf("%s/%s/issues/%d", s.server.URL, Repository, i.Number), "created_at": i.created, "updated_at": i.updated,
	}
	if i.Branch != "" {
		shown["html_url"] = fmt.Sprintf("%s/%s/pull/%d", s.server.URL, Repository, i.Number)
		shown["pull_request"] = object{"html_url": shown["html_url"]}
	}
	return shown
}

func (s *Server) readIssue(w http.ResponseWriter, _ *http.Request, i *Issue) {
	respond(w, http.StatusOK, s.issueJSON(i))
}

func (s *Server) listEvents(w http.ResponseWriter, r *http.Request, i *Issue) { s.page(w, r, i.events) }

// list answers with those that are kept and in the state asked for, newest first unless asked otherwise.
func (s *Server) list(w http.ResponseWriter, r *http.Request, keep func(*Issue) bool, show func(*Issue) object) {
	var entries []object
	state := cmp.Or(r.FormValue("state"), "open")
	for _, i := range s.issues {
		if i.unlisted > 0 {
			i.unlisted--
		} else if !i.deleted && !i.transferred && (state == "all" || state == i.State) && keep(i) {
			entries = append(entries, show(i))
		}
	}
	if r.FormValue("direction") != "asc" {
		slices.Reverse(entries)
	}
	s.page(w, r, entries)
}

func (s *Server) listIssues(w http.ResponseWriter, r *http.Request) {
	since, _ := time.Parse(time.RFC3339, r.FormValue("since"))
	label := r.FormValue("labels")
	s.list(w, r, func(i *Issue) bool {
		return !i.updated.Before(since) && (label == "" || slices.ContainsFunc(i.Labels, func(l string) bool { return strings.EqualFold(l, label) }))
	}, s.issueJSON)
}

type submitted struct {
	Title, Body, State, Head, Base string
	Reason                         string `json:"state_reason"`
}

// validCreation reads a creation, and answers it if it is not valid.
func validCreation(w http.ResponseWriter, r *http.Request) (given submitted, valid bool) {
	err := json.NewDecoder(r.Body).Decode(&given)
	if valid = err == nil && given.Title != "" && utf8.RuneCountInString(given.Title) <= 256 && utf8.RuneCountInString(given.Body) <= 65536; !valid {
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
	}
	return given, valid
}

func (s *Server) createIssue(w http.ResponseWriter, r *http.Request) {
	if given, valid := validCreation(w, r); valid {
		s.writes[CreateIssue]++
		respond(w, http.StatusCreated, s.issueJSON(s.add(Login, given.Title, given.Body)))
	}
}

func (s *Server) closeIssue(w http.ResponseWriter, r *http.Request, i *Issue) {
	var given submitted
	if err := json.NewDecoder(r.Body).Decode(&given); err != nil || given.State != "closed" {
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	if s.writes[CloseIssue]++; i.State != given.State {
		i.State, i.Reason, i.updated = given.State, given.Reason, s.tick()
		s.record(i, "closed", Login, object{})
	}
	respond(w, http.StatusOK, s.issueJSON(i))
}

// readHistory answers the one GraphQL query that Chassis makes. As on GitHub, a failure has the status 200.
func (s *Server) readHistory(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Variables struct {
			Owner, Name string
			Number      int
		}
	}
	err := json.NewDecoder(r.Body).Decode(&given)
	v := given.Variables
	if err != nil || v.Owner+"/"+v.Name != Repository || v.Number < 1 || v.Number > len(s.issues) || s.issues[v.Number-1].deleted {
		respond(w, http.StatusOK, object{"data": object{"repository": nil}, "errors": []object{{"type": "NOT_FOUND", "message": "Could not resolve to an Issue."}}})
		return
	}
	i := s.issues[v.Number-1]
	issue := object{
		"body": i.Body, "lastEditedAt": nil, "editor": nil,
		"userContentEdits": object{"totalCount": len(i.edits), "nodes": append([]object{}, i.edits[:min(len(i.edits), 100)]...)},
	}
	if i.edits != nil {
		issue["lastEditedAt"], issue["editor"] = i.edits[0]["editedAt"], i.edits[0]["editor"]
	}
	respond(w, http.StatusOK, object{"data": object{"repository": object{"issue": issue}}})
}
