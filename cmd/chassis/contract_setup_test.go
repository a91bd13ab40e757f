package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"chassis/domain/runlog"
	"chassis/domain/state"
	"chassis/runner/tracker/githubtest"
	"chassis/runner/workspace/gittest"
)

// contractJob is a night whose repository has a real origin, and a scripted GitHub in front of that.
type contractJob struct {
	night
	origin *gittest.Repo
	github *githubtest.Server
}

// contractRoles is a scripted worker for every role. A test redefines the ones that it is about.
const contractRoles = `
verdict() { leave result "{\"outcome\": \"$1\", \"commit\": \"${2:-$CHASSIS_COMMIT}\", \"criteria\": [{\"met\": true, \"evidence\": \"seen\"}], \"changes\": [$3]}"; }
pass() { note audited "$CHASSIS_COMMIT"; verdict pass; }
worker() { echo "$CHASSIS_RUN" > "src/$CHASSIS_RUN"; finish; }
auditor() { pass; }
architect() { leave result '{"outcome": "drafted", "objective": "Add a file", "scope": ["src/**"], "verify": ["true"], "non_goals": [], "criteria": ["It is there"]}'; }
`

func contractText(delivery string) string {
	return fmt.Sprintf("---\nscope: [\"src/**\"]\nverify: [\"test ! -e src/broken\"]\ndelivery: %s\n---\n"+
		"# Objective\nAdd a file\n## Non-goals\nNone.\n## Acceptance criteria\n- It is there\n", delivery)
}

// newContractJob holds the same contract twice: as contract.md, and as issue 1.
func newContractJob(t *testing.T, delivery, roles string, config ...string) contractJob {
	t.Helper()
	config = append(config, "github: {repository: acme/shop, label: chassis, labellers: [lead, deputy]}",
		"delivery: [candidate_only, human_approval_required, pull_request_required, direct_main_required]")
	s := contractJob{night: newNight(t, strings.Join(config, "\n"), gittest.Files{
		"worker.sh": contractRoles + roles + "\n$CHASSIS_ROLE", "contract.md": contractText(delivery),
	})}
	s.origin = s.repo.Publish()
	s.origin.Hook("post-receive", "cat >> received")
	s.github = githubtest.Start(s.origin.Dir)
	t.Cleanup(s.github.Close)
	s.github.AddIssue("reporter", "Add a file", contractText(delivery))
	s.night = s.with(s.github.Environ()...)
	return s
}

const (
	fromFile  = "--input=contract=contract.md"
	fromIssue = "--input=contract=github:acme/shop#1"
)

// begin starts the run r.
func (s contractJob) begin(args ...string) *child {
	return s.start(append([]string{"run", "contract", "--id=r"}, args...)...)
}

// contract carries the run r until it exits with the status.
func (s contractJob) contract(status int, args ...string) state.Summary {
	s.t.Helper()
	return s.summary(status, append([]string{"run", "contract", "--id=r"}, args...)...)
}

// stands checks the run r's terminal and ladder, and what GitHub says of issue 1.
func (s contractJob) stands(terminal string, reached state.DeliveryState, headline, issue string) state.Summary {
	s.t.Helper()
	run := s.summary(0, "show", "r")
	s.same("the terminal, the state, the headline and the issue",
		[]any{run.Terminal, run.Delivery.State, run.Delivery.Headline, s.github.Issues()[0].State}, []any{terminal, reached, headline, issue})
	return run
}

func (s contractJob) deliveredAndClosed() state.Summary {
	s.t.Helper()
	s.same("closes", s.github.Writes(githubtest.CloseIssue), 1)
	return s.stands("delivered", state.DeliveryClosed, "integrated, and the issue is closed", "closed")
}

func (s contractJob) notIntegrated() {
	s.t.Helper()
	s.stands("not_delivered", state.IntegrationPending, "verified, not integrated", "open")
	s.same("main holds the work", strings.Contains(s.origin.Git("ls-tree", "-r", "--name-only", "main"), "src/r"), false)
}

// pushes counts the updates of any branch that origin has accepted.
func (s contractJob) pushes() int {
	content, _ := os.ReadFile(filepath.Join(s.origin.Dir, "received")) // none yet
	return strings.Count(string(content), "\n")
}

// moveMain commits to origin's main from another clone, without the hook that counts pushes.
func (s contractJob) moveMain(files gittest.Files) {
	other := gittest.At(s.t, s.t.TempDir())
	other.Git("clone", "--quiet", s.origin.Dir, ".")
	other.Commit(files)
	s.origin.Git("fetch", "--quiet", other.Dir, "main:main")
}

// intents lists the roles of the writes that the run r announced.
func (s contractJob) intents() (roles []string) {
	for _, e := range s.entries("r", runlog.WriteIntended) {
		roles = append(roles, e.Role)
	}
	return roles
}

// kill ends a run's owner with SIGKILL, and spares the test the wait for its lease.
func (s contractJob) kill(owner *child) {
	s.t.Helper()
	owner.signal(syscall.SIGKILL)
	owner.wait(killed)
	conn, err := pgx.Connect(s.t.Context(), s.getenv("CHASSIS_DATABASE_URL"))
	must(s.t, err)
	defer conn.Close(s.t.Context())
	_, err = conn.Exec(s.t.Context(), "UPDATE runs SET lease_until = now() WHERE owner IS NOT NULL")
	must(s.t, err)
}

// answer gives the run r's open question an approver's answer, and returns the question.
func (s contractJob) answer(choice string) string {
	s.t.Helper()
	asked := s.summary(0, "show", "r").Escalation
	s.approver().run(0, "answer", asked.ID, choice)
	return asked.Question
}
