package state

import "chassis/domain"

// Cost is what a run is known to have spent.
type Cost struct {
	// USD is null when the cost of some dispatch is unknown, and no other is known to have cost anything.
	USD    *domain.Money `json:"usd"`
	Tokens int64         `json:"tokens"`
	// Unknown counts the dispatches whose cost USD leaves out, those under way among them.
	Unknown    int  `json:"unknown_dispatches"`
	Equivalent bool `json:"api_equivalent"`
}

func (s Spent) cost(dispatches int) Cost {
	cost := Cost{Tokens: s.Tokens, Unknown: dispatches - s.Priced, Equivalent: s.Equivalent}
	if s.Cost > 0 || cost.Unknown == 0 {
		cost.USD = new(s.Cost)
	}
	return cost
}

// Finished is the cost of the dispatches that have ended.
func (s Spent) Finished() Cost { return s.cost(s.Priced + s.Unpriced) }

// String says the cost without ever passing the unknown off as zero.
func (c Cost) String() string {
	if c.USD == nil {
		return "unknown"
	}
	text := c.USD.String()
	if c.Unknown > 0 {
		text = "at least " + text
	}
	if c.Equivalent {
		text += " (API equivalent)"
	}
	return text
}
