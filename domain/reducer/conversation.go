package reducer

import (
	"cmp"
	"regexp"
	"strings"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxDenials bounds the denied questions that are logged while a run makes no progress. Later ones are refused unlogged.
const maxDenials = 20

var conversationID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}$`)

// CheckConversation refuses what cannot name a conversation.
func CheckConversation(id string) error {
	if conversationID.MatchString(id) {
		return nil
	}
	return domain.Refuse(domain.Invalid, "%q cannot name a conversation.", domain.Clip(id, 140)).
		Then("Use up to 128 letters and digits, with _ . : @ or - among them.")
}

// conversed takes an event of a conversation's. None of them moves the run along its route.
func (t *step) conversed() error {
	id := t.ev.Conversation.ID
	switch err := CheckConversation(id); {
	case err != nil:
		return err
	case t.ev.Kind == runlog.OperatorAttached:
		return t.operatorAttached(id)
	case !t.s.OperatedBy(id):
		return stale("This conversation does not operate the run %s.", t.s.Run)
	}
	t.s.Operator = new(*t.s.Operator)
	switch t.ev.Kind {
	case runlog.HandoffClaimed:
		return t.handoffClaimed(id)
	case runlog.StopAttempted:
		return t.stopAttempted(id)
	}
	return t.questionAttempted(id)
}

// operatorAttached gives the run to a conversation. Nothing says whether the
// one before it lives, so the newcomer wins, and that one's claims end.
func (t *step) operatorAttached(id string) error {
	if t.s.OperatedBy(id) {
		return stale("This conversation operates the run %s already.", t.s.Run)
	}
	for v := range t.visits(func(v *state.Visit) bool { return v.Work != nil && v.Work.ClaimedBy != "" }) {
		// A writer must not drive off the auditor whose task it could never take.
		if err := t.s.CheckAudit(id, v); err != nil {
			return err
		}
		v.Work = new(*v.Work)
		v.Work.ClaimedBy = ""
	}
	t.ev.Conversation.Client = domain.Clip(t.ev.Conversation.Client, maxKey)
	o := *cmp.Or(t.s.Operator, &state.Operator{})
	o.Conversation, o.Client, o.By, o.Since = id, t.ev.Conversation.Client, t.ev.By, t.ev.At
	o.Attachments++
	t.s.Operator, t.s.Stall = &o, state.Stall{}
	return nil
}

func (t *step) handoffClaimed(id string) error {
	v := t.s.VisitOf(t.ev.Work)
	if v == nil || v.Phase != state.HandedOff || v.Work.ClaimedBy != "" || t.s.Halted() {
		return stale("Work %d is not open to a claim.", t.ev.Work)
	}
	if err := t.s.CheckAudit(id, v); err != nil {
		return err
	}
	t.about(v)
	v.Work = new(*v.Work)
	v.Work.ClaimedBy = id
	t.noteWriter(id, v.Work)
	return nil
}

// noteWriter counts a conversation among the writers from its claim on, because
// its edits stay in the checkout even when another conversation submits them.
func (t *step) noteWriter(id string, w *state.Work) {
	if id != "" && w.Writes() {
		t.s.Writers = union(t.s.Writers, id)
	}
}

// admitSubmitter checks who a report comes from. When Chassis itself withdraws a handoff, nobody submits.
func (t *step) admitSubmitter(v *state.Visit) error {
	if f := t.ev.Report.Failure; f != nil && f.Kind == domain.Interrupted && t.ev.Conversation.ID == "" {
		return nil
	}
	t.noteWriter(t.ev.Conversation.ID, v.Work)
	return t.s.CheckSubmitter(t.ev.Conversation.ID, v)
}

// divertAudit gives an audit that the operator may not take to the provider
// that the configuration names for its role. With none, it waits for another conversation.
func (t *step) divertAudit(v *state.Visit, w *state.Work, agent *profile.Agent) {
	w.Commit = t.commit(v)
	queued := &state.Visit{Fork: v.Fork, Work: w}
	if w.Provider != state.HandoffProvider || agent.Provider != nil || t.s.Operator == nil || !t.s.Bars(t.s.Operator.Conversation, queued) {
		return
	}
	if name, model, _ := strings.Cut(t.def.ProviderFor("", w.Role), ":"); name != "" {
		w.Provider, w.Model = name, cmp.Or(agent.Model, model)
	}
}

func (t *step) stopAttempted(id string) error {
	if !t.s.Guards(id) || !t.s.HasWorkFor(id) {
		return stale("The run %s does not hold this conversation.", t.s.Run)
	}
	t.s.Stall = t.s.Stalled()
	kind := runlog.StopBlocked
	if t.s.Stall.Blocks < state.MaxBlocks {
		t.s.Stall.Blocks++
		t.s.Operator.BlockedStops++
	} else {
		kind, t.s.Stall.LetGo = runlog.OperatorLetGo, true
		t.s.Operator.TimesLetGo++
	}
	t.write(runlog.Entry{Kind: kind, Attempt: t.s.Stall.Blocks})
	return nil
}

// questionAttempted lets an open escalation be put to the user once. What the user then says answers nothing.
func (t *step) questionAttempted(id string) error {
	if !t.s.Guards(id) {
		return stale("The run %s does not hold this conversation.", t.s.Run)
	}
	if f := t.s.Fork(t.ev.Conversation.Fork); f != nil && f.Status == state.Open && f.With == runlog.Human && !f.Relayed {
		t.fork(f.ID).Relayed = true
		t.s.Operator.AllowedQuestions++
		t.writeAt(&state.Visit{Track: f.Track, Stage: f.Stage}, runlog.Entry{Kind: runlog.QuestionAllowed, Fork: f.ID, ForkName: f.Name})
		return nil
	}
	if t.s.Stall = t.s.Stalled(); t.s.Stall.Denials >= maxDenials {
		return domain.Refuse(domain.RateLimited, "%d questions have been denied since the run last made progress.", maxDenials)
	}
	t.s.Stall.Denials++
	t.s.Operator.DeniedQuestions++
	t.write(runlog.Entry{Kind: runlog.QuestionDenied})
	return nil
}
