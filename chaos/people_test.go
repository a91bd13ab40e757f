//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// ack is an entry that somebody outside was told of.
type ack struct {
	run  string
	seq  int64
	hash domain.Digest
}

// answer is one that got 200. Its note tells it from any other to the same question.
type answer struct{ run, fork, choice, note string }

// seen is all that has reached the users.
type seen struct {
	mu sync.Mutex
	// acks says where each came from.
	acks    map[ack]string
	answers []answer
	// streams has the numbers that each run's viewer got, in their order.
	streams map[string][]int64
	// closings has the webhook-id of each message that a run has closed.
	closings map[string][]string
	// oddities are the replies that no fault excuses.
	oddities []string
}

func newSeen() *seen {
	return &seen{acks: map[ack]string{}, streams: map[string][]int64{}, closings: map[string][]string{}}
}

func (s *seen) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *seen) summary(sum state.Summary) {
	s.locked(func() { s.acks[ack{sum.ID, sum.Seq, sum.Head}] = "the API" })
}

func (s *seen) webhook(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Type string
		Data struct {
			Run  string
			Seq  int64
			Head domain.Digest
		}
	}
	if json.NewDecoder(r.Body).Decode(&message) != nil {
		w.WriteHeader(http.StatusBadRequest)
	} else if data := message.Data; message.Type == "closed" {
		s.locked(func() {
			s.acks[ack{data.Run, data.Seq, data.Head}] = "a webhook"
			s.closings[data.Run] = append(s.closings[data.Run], r.Header.Get("webhook-id"))
		})
	}
}

// insist sends a request to one node after another, as a user behind a load balancer
// would, until one gives a run or says that somebody else came first.
func (w *world) insist(ctx context.Context, first int, path string, body any) (accepted bool) {
	for i := first; ctx.Err() == nil; i++ {
		status, reply, err := w.request(w.nodes[i%nodeCount], http.MethodPost, path, body)
		var got struct {
			state.Summary
			Error domain.Refusal
		}
		switch {
		case err != nil, status == http.StatusServiceUnavailable:
		case json.Unmarshal(reply, &got) == nil && status/100 == 2:
			w.seen.summary(got.Summary)
			return true
		case got.Error.Code == domain.AlreadyAnswered:
			return false
		default:
			w.seen.locked(func() {
				w.seen.oddities = append(w.seen.oddities, fmt.Sprintf("POST %s: %d %s", path, status, bytes.TrimSpace(reply)))
			})
			if status == http.StatusConflict {
				return false
			}
		}
		time.Sleep(2 * glance)
	}
	return false
}

func (w *world) startRun(ctx context.Context, j job) {
	inputs := map[string]string{"pause": strconv.FormatFloat(j.pause.Seconds(), 'f', -1, 64)}
	if j.profile == "fan" {
		inputs["refusals"] = strconv.Itoa(j.refusals)
	}
	w.insist(ctx, j.via, "/api/v1/runs", map[string]any{"repository": "shop", "profile": j.profile, "id": j.id, "input_texts": inputs})
}

// attend is a run's users: one starts it, one follows it to its end and has its questions answered, and others never read.
func (w *world) attend(ctx context.Context, j job) {
	w.startRun(ctx, j)
	for _, n := range w.nodes {
		go w.neverRead(ctx, n, j.id)
	}
	var answering sync.WaitGroup
	defer answering.Wait()
	var after int64
	each := func(e runlog.Sealed) error {
		after = e.Seq
		w.seen.locked(func() {
			w.seen.acks[ack{j.id, e.Seq, e.Hash}] = "a websocket"
			w.seen.streams[j.id] = append(w.seen.streams[j.id], e.Seq)
		})
		// Two people answer at once, on different nodes.
		for person := 0; e.Kind == runlog.ForkEscalated && person < 2; person++ {
			answering.Go(func() { w.answer(ctx, j, e, person) })
		}
		return nil
	}
	for i := j.viewer; ctx.Err() == nil && w.nodes[i%nodeCount].api.Follow(ctx, j.id, after, each) != nil; i++ {
		time.Sleep(2 * glance)
	}
}

func (w *world) answer(ctx context.Context, j job, asked runlog.Sealed, person int) {
	a := answer{run: j.id, fork: asked.Fork, note: fmt.Sprintf("from person %d", person)}
	switch asked.ForkName {
	case "accept":
		a.choice = j.choice
	case "scope_expansion":
		a.choice = state.Approve
	case "spend_exceeded":
		a.choice = state.Deny
	case "issue_unclear", "pull_unclear":
		// Sending again is safe only once no frozen node can still be about to send.
		w.faulting.Lock()
		a.choice = "send_again"
		w.faulting.Unlock()
	default:
		return
	}
	body := map[string]string{"choice": a.choice, "digest": string(asked.Digest), "note": a.note}
	if w.insist(ctx, j.via+person, "/api/v1/escalations/"+a.fork+"/answer", body) {
		w.seen.locked(func() { w.seen.answers = append(w.seen.answers, a) })
	}
}

// narrow leaves a connection so little room that one run's log fills it.
func narrow(_, _ string, c syscall.RawConn) (err error) {
	if err := c.Control(func(fd uintptr) {
		if err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 1); err == nil {
			err = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 128)
		}
	}); err != nil {
		return err
	}
	return err
}

// neverRead holds a run's stream open until ctx ends. A node that is down has no such viewer.
func (w *world) neverRead(ctx context.Context, n *node, run string) {
	conn, _, err := websocket.Dial(ctx, "ws://"+n.address+"/api/v1/runs/"+run+"/stream", &websocket.DialOptions{ //nolint:bodyclose // Dial does
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: (&net.Dialer{Control: narrow}).DialContext}},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + w.deafToken}},
	})
	if err == nil {
		w.deaf.Add(1)
		<-ctx.Done()
		_ = conn.CloseNow() // the node may have dropped it
	}
}
