package domain

import (
	"encoding/json"
	"fmt"
)

// The outcomes of a check.
const (
	Passed = "passed"
	Failed = "failed"
)

// Verdict is the part that the result of every checking action has.
type Verdict struct {
	Outcome  string       `json:"outcome"`
	Problems List[string] `json:"problems"`
}

const (
	maxProblems     = 100
	maxProblemBytes = 2000
)

// Problems collects the sentences that say why a check failed.
type Problems struct {
	listed []string
	count  int
}

// Add notes one problem.
func (p *Problems) Add(format string, args ...any) {
	if p.count++; p.count <= maxProblems {
		p.listed = append(p.listed, Clip(OneLine(fmt.Sprintf(format, args...)), maxProblemBytes))
	}
}

// Count is how many there are.
func (p *Problems) Count() int { return p.count }

// Verdict passes when there are none.
func (p *Problems) Verdict() Verdict {
	switch {
	case p.count == 0:
		return Verdict{Outcome: Passed}
	case p.count > maxProblems:
		return Verdict{Outcome: Failed, Problems: append(p.listed, fmt.Sprintf("The list stops here; there are %d in all.", p.count))}
	default:
		return Verdict{Outcome: Failed, Problems: p.listed}
	}
}

// List is a slice that is never null in JSON, so an expression can always take its size.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) { return json.Marshal(append([]T{}, l...)) }
