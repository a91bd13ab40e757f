package provider

import "chassis/domain"

// bounded returns usage with impossible numbers taken out.
func bounded(u domain.Usage) domain.Usage {
	for _, count := range []*int64{&u.InputTokens, &u.CachedTokens, &u.OutputTokens} {
		*count = min(max(*count, 0), maxTokens)
	}
	if u.Cost != nil && *u.Cost < 0 {
		u.Cost = nil
	}
	return u
}

// addTokens returns the sum of two counts, with the cost of the first.
func addTokens(a, b domain.Usage) domain.Usage {
	b = bounded(b)
	a.InputTokens += b.InputTokens
	a.CachedTokens += b.CachedTokens
	a.OutputTokens += b.OutputTokens
	return bounded(a)
}

// tokensSince returns what a running total has gained. A total that has shrunk
// was started again, and counts whole.
func tokensSince(total, before domain.Usage) domain.Usage {
	total = bounded(total)
	if total.Tokens() < before.Tokens() {
		return total
	}
	total.InputTokens -= before.InputTokens
	total.CachedTokens -= before.CachedTokens
	total.OutputTokens -= before.OutputTokens
	return bounded(total)
}

func knownCost(u domain.Usage) domain.Money {
	if u.Cost == nil {
		return 0
	}
	return *u.Cost
}
