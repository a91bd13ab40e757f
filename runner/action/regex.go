package action

import (
	"context"

	"chassis/domain"
	"chassis/runner/action/backtrack"
)

const maxPatterns = 1000

type regexResult struct {
	domain.Verdict
	Patterns int `json:"patterns"`
	Safe     int `json:"safe"`
}

func checkRegexSafety(ctx context.Context, request Request) (any, error) {
	patterns, err := required[texts](request, "patterns", textsKind)
	if err != nil {
		return nil, err
	}
	if len(patterns) > maxPatterns {
		return nil, domain.Refuse(domain.TooLarge, "with.patterns holds %d patterns, and the limit is %d.", len(patterns), maxPatterns).
			Then("Divide them among several stages.")
	}
	var found domain.Problems
	for i, pattern := range patterns {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := backtrack.Check(pattern); err != nil {
			found.Add("Pattern %d (%s) %v.", i+1, domain.Clip(pattern, 200), err)
		}
	}
	return regexResult{Verdict: found.Verdict(), Patterns: len(patterns), Safe: len(patterns) - found.Count()}, nil
}
