// Package githubtest is a scripted GitHub on loopback. It has one repository,
// and follows the documented behaviour of the few endpoints that Chassis uses.
package githubtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"
)

// What the server knows.
const (
	Repository = "acme/shop"
	Token      = "scripted-github-token"
	// Login is the account that the token belongs to.
	Login = "chassis-bot"
)

// Op names an endpoint.
type Op string

// The endpoints. The first three are the writes.
const (
	CreateIssue    Op = "create-issue"
	CloseIssue     Op = "close-issue"
	OpenPull       Op = "open-pull"
	ReadIssue      Op = "read-issue"
	ListIssues     Op = "list-issues"
	ListEvents     Op = "list-events"
	ReadHistory    Op = "read-history"
	ReadPull       Op = "read-pull"
	ListPulls      Op = "list-pulls"
	ReadBranch     Op = "read-branch"
	ReadRepository Op = "read-repository"
)

// Server is safe for concurrent use.
type Server struct {
	// URL is the API's address, shaped as on GitHub Enterprise Server.
	URL    string
	server *httptest.Server
	closed chan struct{}

	mu        sync.Mutex
	bare      string
	issues    []*Issue
	protected map[string]bool
	hooks     map[Op][]*Hook
	requests  map[Op]int
	writes    map[Op]int
	unchanged int
	lag       int
	pageSize  int
	renamed   bool
	// now moves a second with each change, as GitHub's times are whole seconds.
	now    time.Time
	events int64
}

// Start serves until Close. Branches are those of a bare repository, which may be "" where no test needs them.
func Start(bare string) *Server {
	s := &Server{
		bare: bare, closed: make(chan struct{}), protected: map[string]bool{}, hooks: map[Op][]*Hook{},
		requests: map[Op]int{}, writes: map[Op]int{}, pageSize: 100, now: time.Now().UTC().Truncate(time.Second),
	}
	mux := http.NewServeMux()
	mux.Handle("POST /api/graphql", s.endpoint(ReadHistory, s.readHistory))
	for _, prefix := range []string{"/api/v3/repos/" + Repository, "/api/v3/repositories/1"} {
		handle := func(method, path string, op Op, answer http.HandlerFunc) {
			mux.Handle(method+" "+prefix+path, s.endpoint(op, answer))
		}
		handle(http.MethodGet, "", ReadRepository, s.readRepository)
		handle(http.MethodGet, "/branches/{name...}", ReadBranch, s.readBranch)
		handle(http.MethodGet, "/issues", ListIssues, s.listIssues)
		handle(http.MethodPost, "/issues", CreateIssue, s.createIssue)
		handle(http.MethodGet, "/issues/{number}", ReadIssue, s.onIssue(s.readIssue))
		handle(http.MethodPatch, "/issues/{number}", CloseIssue, s.onIssue(s.closeIssue))
		handle(http.MethodGet, "/issues/{number}/events", ListEvents, s.onIssue(s.listEvents))
		handle(http.MethodGet, "/pulls", ListPulls, s.listPulls)
		handle(http.MethodPost, "/pulls", OpenPull, s.openPull)
		handle(http.MethodGet, "/pulls/{number}", ReadPull, s.onIssue(s.readPull))
	}
	mux.HandleFunc("GET /api/v3/repositories/2/issues/9001", func(w http.ResponseWriter, _ *http.Request) {
		respond(w, http.StatusOK, object{"number": 9001, "state": "open", "html_url": s.server.URL + "/acme/other/issues/9001"})
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusNotFound, "Not Found") })
	s.server = httptest.NewServer(mux)
	s.URL = s.server.URL + "/api/v3"
	return s
}

// Close drops the requests that are held, and stops serving.
func (s *Server) Close() {
	close(s.closed)
	s.server.Close()
}

// Environ is what gives Chassis access to this server.
func (s *Server) Environ() []string {
	return []string{"CHASSIS_GITHUB_API_URL=" + s.URL, "CHASSIS_GITHUB_TOKEN=" + Token}
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Requests counts the requests that have arrived, whatever became of them.
func (s *Server) Requests(op Op) (n int) {
	s.locked(func() { n = s.requests[op] })
	return n
}

// Writes counts the requests that were carried out, a close of a closed issue among them.
func (s *Server) Writes(op Op) (n int) {
	s.locked(func() { n = s.writes[op] })
	return n
}

// Unchanged counts the replies of 304.
func (s *Server) Unchanged() (n int) {
	s.locked(func() { n = s.unchanged })
	return n
}

// Lag keeps whatever is created from now on out of that many lists.
func (s *Server) Lag(lists int) { s.locked(func() { s.lag = lists }) }

// PageSize lowers the most entries on a page.
func (s *Server) PageSize(entries int) { s.locked(func() { s.pageSize = entries }) }

// Rename makes the repository's name a former one, which redirects.
func (s *Server) Rename() { s.locked(func() { s.renamed = true }) }

func (s *Server) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *Server) endpoint(op Op, answer http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// With the body read, the request's context ends when the client goes.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		hook := s.arrive(op)
		if hook.intercepts(Before, w, r, s.closed) {
			return
		}
		recorded := httptest.NewRecorder()
		s.locked(func() { s.answer(recorded, r, answer) })
		if hook.intercepts(After, w, r, s.closed) {
			return
		}
		maps.Copy(w.Header(), recorded.Header())
		if r.Method == http.MethodGet && recorded.Code == http.StatusOK {
			etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(recorded.Body.Bytes()))
			if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
				s.locked(func() { s.unchanged++ })
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		w.WriteHeader(recorded.Code)
		_, _ = recorded.Body.WriteTo(w) // the client may have gone
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
	rest, byName := strings.CutPrefix(r.URL.RequestURI(), "/api/v3/repos/"+Repository)
	switch {
	case r.UserAgent() == "":
		fail(w, http.StatusForbidden, "Please make sure your request has a User-Agent header")
	case r.Header.Get("Authorization") == "":
		fail(w, http.StatusNotFound, "Not Found")
	case r.Header.Get("Authorization") != "Bearer "+Token:
		fail(w, http.StatusUnauthorized, "Bad credentials")
	case s.renamed && byName && r.Method == http.MethodGet:
		http.Redirect(w, r, s.URL+"/repositories/1"+rest, http.StatusMovedPermanently)
	case s.renamed && byName:
		http.Redirect(w, r, s.URL+"/repositories/1"+rest, http.StatusTemporaryRedirect)
	default:
		answer(w, r)
	}
}

type object = map[string]any

func respond(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
}

func fail(w http.ResponseWriter, status int, message string) {
	respond(w, status, object{"message": message})
}

// page answers with one page of a list, and links to the next.
func (s *Server) page(w http.ResponseWriter, r *http.Request, entries []object) {
	query := r.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil {
		size = 30
	}
	number, _ := strconv.Atoi(query.Get("page"))
	size, number = max(1, min(size, s.pageSize)), max(1, number)
	if number*size < len(entries) {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.server.URL, r.URL.Path, query.Encode()))
	}
	respond(w, http.StatusOK, append([]object{}, entries[min((number-1)*size, len(entries)):min(number*size, len(entries))]...))
}
