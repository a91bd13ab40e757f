package access

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"chassis/domain/surface"
)

// Asker answers many questions about one snapshot, which it indexes once. It is not safe for concurrent use.
type Asker struct {
	full *index
	bare func() *index
}

// NewAsker indexes a snapshot, which must not change afterwards.
func NewAsker(s *surface.Snapshot) *Asker {
	return &Asker{newIndex(s, false), sync.OnceValue(func() *index { return newIndex(s, true) })}
}

// Can answers whether a role can use a privilege on an object, all as a person
// would type them. A role or an object that the surface lacks gives a no. The
// error is a refusal: the question is malformed or ambiguous, or makes no sense.
func (k *Asker) Can(role, privilege, object string) (Answer, error) {
	q, err := parseQuestion(role, privilege, object)
	if err != nil {
		return Answer{}, err
	}
	o, err := q.objectIn(k.full)
	if err != nil {
		return Answer{}, err
	}
	return k.answer(q, o), nil
}

// CanOnBoth asks one question of both surfaces. Unlike two calls of Can, it sees
// to it that the name means the same object on both, and it lets either
// database's name stand for the other's.
func CanOnBoth(clone, production *surface.Snapshot, role, privilege, object string) (onClone, inProduction Answer, err error) {
	q, err := parseQuestion(role, privilege, object)
	if err != nil {
		return Answer{}, Answer{}, err
	}
	c, p := NewAsker(clone), NewAsker(production)
	objects, err := q.objectsIn(c.full, p.full)
	if err != nil {
		return Answer{}, Answer{}, err
	}
	return c.answer(q, objects[0]), p.answer(q, objects[1]), nil
}

func (q question) objectsIn(first, second *index) (found [2]object, err error) {
	both := []*index{first, second}
	for i, x := range both {
		if found[i], err = q.objectIn(x); err != nil {
			return found, err
		}
	}
	for i, x := range both {
		if other := found[1-i]; found[i].target == nil && other.target != nil && other.kind == surface.KindDatabase {
			found[i].target = x.byKey[other.key()]
		}
	}
	if a, b := found[0], found[1]; a.target != nil && b.target != nil && (a.key() != b.key() || a.column != b.column) {
		return found, q.ambiguous(found[:])
	}
	return found, nil
}

func (k *Asker) answer(q question, o object) Answer {
	role, known := q.roleIn(k.full)
	a := Answer{Reach: No, Role: role, Object: q.object}
	if o.target != nil {
		a.Object, a.Kind = o.fullName(), o.sort()
	}
	if !known || o.target == nil {
		a.Missing, a.Sentence = "object", fmt.Sprintf("The object %s does not exist.", q.object)
		if !known {
			a.Missing, a.Sentence = "role", fmt.Sprintf("The role %s does not exist.", roleName(role))
		}
		a.Because = []string{a.Sentence}
		return a
	}
	s, privileges := k.full.session(role), q.privilegesOn(o)
	all := s.waysTo(o, privileges)
	ways, more := distinct(all)
	a.Reach = reachOf(all)
	a.Allowed = slices.ContainsFunc(all, func(w way) bool { return w.how.direct() })
	for _, w := range ways {
		a.Ways = append(a.Ways, s.export(w))
	}
	a.Sentence = summary(s, o, privileges, ways, a.Reach)
	a.Because, a.obstacle = explain(s, o, privileges, ways)
	if more > 0 {
		a.Because = append(a.Because, fmt.Sprintf("Further ways are not listed: %d.", more))
	}
	if a.CloneOnly = a.Reaches() && !k.bare().reach(role, o, privileges).Reaches(); a.CloneOnly {
		a.Because = append(a.Because, "All of this rests on the clone's set-up: the migrations alone do not allow it.")
	}
	return a
}

// reach returns an answer that holds only its Reach. The object may be another index's.
func (x *index) reach(role string, o object, privileges []surface.Privilege) Answer {
	return Answer{Reach: reachOf(x.session(role).waysTo(object{x.byKey[o.key()], o.column}, privileges))}
}

// waysTo lists the ways to an object by any of some privileges, the direct ones first.
func (s *session) waysTo(o object, privileges []surface.Privilege) []way {
	var direct, others []way
	for _, p := range privileges {
		for _, w := range s.ways(use{o.target, p}) {
			if o.column != "" && !w.columns.has(o.column) {
				continue
			}
			if o.column != "" {
				w.columns = nil
			}
			if w.how.direct() {
				direct = append(direct, w)
			} else {
				others = append(others, w)
			}
		}
	}
	return append(direct, others...)
}

// summary is the answer in one sentence.
func summary(s *session, o object, privileges []surface.Privilege, ways []way, reach Reach) string {
	who, what := roleName(s.self.Name), called(o.target)
	if o.column != "" {
		what = o.fullName()
	}
	verb := verbs[privileges[0]]
	if len(privileges) > 1 {
		verb = "write to"
	}
	switch reach {
	case No:
		return fmt.Sprintf("%s cannot %s %s.", who, verb, what)
	case NoRows:
		return fmt.Sprintf("%s has the privilege to %s %s, but row security leaves it no row.", who, verb, what)
	}
	best := ways[max(slices.IndexFunc(ways, func(w way) bool { return reachOf([]way{w}) == reach }), 0)]
	if reach == Indirectly {
		return fmt.Sprintf("%s cannot %s %s itself, but %s%s.", who, verb, what, best.reaching(), best.route())
	}
	sentence := fmt.Sprintf("%s can %s %s%s", who, verbs[best.privilege], what, best.route())
	if reach == Yes {
		return sentence + "."
	}
	var limits []string
	if best.columns != nil {
		limits = append(limits, best.columns.String())
	}
	if best.rows != always {
		limits = append(limits, "the rows that row security lets through")
	}
	sentence += ", but only " + strings.Join(limits, ", and only ") + "."
	if i := slices.IndexFunc(ways, func(w way) bool { return w.live() && w.privilege == best.privilege && !best.covers(w) }); i >= 0 {
		sentence += fmt.Sprintf(" It may get further%s.", ways[i].route())
	}
	return sentence
}

// reaching words an indirect way, as surely as it is known.
func (w way) reaching() string {
	what := "it"
	if w.columns != nil {
		what = w.columns.String()
	}
	if slices.ContainsFunc(w.through, func(t *target) bool { return t.routine != nil }) {
		return "may reach " + what
	}
	return "can reach " + what
}
