package reducer

import (
	"errors"
	"fmt"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// start begins the run at its first stage, or a rerun at its gate.
func (t *step) start() (err error) {
	t.s.StartedAt, t.s.StartedBy, t.s.Off = t.ev.At, t.ev.By, t.switchedOff()
	t.s.Authority = state.Authority{Write: []string{}, Spend: t.def.Config.Spend.Run, FirstSpend: t.def.Config.Spend.Run}
	root := t.track(state.Root)
	root.Base, root.Head = t.s.Baseline, t.s.Baseline
	first := t.p.Stages[0].ID
	if t.s.FromGate != "" {
		if first, err = t.inherit(); err != nil {
			return err
		}
	}
	v := t.enter(state.Root, first)
	if t.authorityKnown() {
		if reasons := t.fixAuthority(); reasons != nil {
			t.giveUp(v, profile.Error, reasons)
		}
	}
	return nil
}

// authorityKnown reports whether every stage that the authority is derived from has evidence.
func (t *step) authorityKnown() bool {
	for _, id := range t.p.Authority.Uses().Stages {
		if record := t.s.Track(state.Root).Records[id]; record == nil || record.Status != runlog.Verified {
			return false
		}
	}
	return true
}

// fixAuthority evaluates the profile's authority, once in a run. Whatever its
// evidence says later, only a person's answer changes it.
func (t *step) fixAuthority() []runlog.Reason {
	if t.s.Authority.Fixed {
		return nil
	}
	authority, reasons := verdict(t, "authority", func() (state.Authority, []runlog.Reason) {
		value, err := t.eval(&state.Visit{}, t.p.Authority)
		if err != nil {
			return state.Authority{}, notEvaluable("authority", err)
		}
		authority, err := authorityOf(value, t.def.Config)
		if err != nil {
			return state.Authority{}, notEvaluable("authority", err)
		}
		return authority, nil
	})
	if reasons != nil {
		return reasons
	}
	// A person may already have raised the configured cap, or refused to.
	old := t.s.Authority
	authority.FirstSpend = authority.Spend
	authority.Spend = raised(authority.Spend, domain.Cap{USD: old.Spend.USD - old.FirstSpend.USD, Tokens: old.Spend.Tokens - old.FirstSpend.Tokens})
	authority.Fixed, authority.DayRaises, authority.DeniedCaps = true, old.DayRaises, old.DeniedCaps
	t.s.Authority = authority
	t.write(runlog.Entry{Kind: runlog.AuthorityFixed, Paths: authority.Write})
	return nil
}

func authorityOf(value any, c *config.Config) (state.Authority, error) {
	declared, err := grantOf(value)
	if err != nil {
		return state.Authority{}, err
	}
	object, _ := value.(map[string]any)
	a := state.Authority{Write: declared.Write, Deliver: declared.Deliver, Spend: declared.Spend.Within(c.Spend.Run)}
	if _, given := object["write"]; !given {
		a.Write = c.Write
	}
	if a.Protect, err = optionalPatterns(object, "protect"); err != nil {
		return a, err
	}
	a.Protect = union(a.Protect, c.Protected...)
	a.ProtectExisting, err = optionalPatterns(object, "protect_existing")
	return a, err
}

func optionalPatterns(object map[string]any, key string) ([]string, error) {
	value, given := object[key]
	if !given {
		return nil, nil
	}
	patterns, err := patternsOf(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return patterns, nil
}

// grantOf reads the write, spend and deliver of an authority or a widening.
func grantOf(value any) (state.Grant, error) {
	var g state.Grant
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return g, errors.New("it must give a map")
	}
	var err error
	if g.Write, err = optionalPatterns(object, "write"); err != nil {
		return g, err
	}
	if spend, given := object["spend"]; given {
		if g.Spend, err = config.ParseCap(spend); err != nil {
			return g, fmt.Errorf("spend: %w", err)
		}
	}
	if deliver, given := object["deliver"]; given {
		if g.Deliver, ok = deliver.(string); !ok {
			return g, errors.New("deliver must be text")
		}
	}
	return g, nil
}

// widen is the only way in which authority grows, and only a person's answer leads here.
func (t *step) widen(v *state.Visit, f *state.Fork, g state.Grant) {
	a := &t.s.Authority
	a.Write = union(a.Write, g.Write...)
	if g.Deliver != "" {
		a.Deliver = g.Deliver
	}
	switch f.Cap {
	case state.DayCap:
		a.DayRaises++
	case state.DispatchCap:
		v.CapRaises++
	default:
		a.Spend = raised(a.Spend, g.Spend)
	}
	t.writeAt(v, runlog.Entry{Kind: runlog.AuthorityWidened, Fork: f.ID, ForkName: f.Name, Paths: g.Write})
}
