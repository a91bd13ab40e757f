package domain

import (
	"fmt"
	"math"
	"strconv"
)

// Money is an amount in millionths of a US dollar, so that sums are exact. In
// JSON it is a number of dollars.
type Money int64

// Dollars converts an amount of dollars.
func Dollars(usd float64) Money { return Money(math.Round(usd * 1e6)) }

// USD returns the amount in dollars.
func (m Money) USD() float64 { return float64(m) / 1e6 }

func (m Money) String() string {
	if m%10_000 != 0 && m < 100_000 {
		return fmt.Sprintf("$%.4f", m.USD())
	}
	return fmt.Sprintf("$%.2f", m.USD())
}

// MarshalJSON writes dollars.
func (m Money) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, m.USD(), 'f', -1, 64), nil
}

// UnmarshalJSON reads dollars.
func (m *Money) UnmarshalJSON(text []byte) error {
	usd, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.Abs(usd) > 1e9 {
		return fmt.Errorf("%s is not an amount of dollars", text)
	}
	*m = Dollars(usd)
	return nil
}

// Usage is what one dispatch consumed.
type Usage struct {
	// InputTokens leaves out tokens read from a cache, which CachedTokens counts.
	InputTokens  int64 `json:"input_tokens,omitempty"`
	CachedTokens int64 `json:"cached_tokens,omitempty"`
	OutputTokens int64 `json:"output_tokens,omitempty"`
	// Cost is nil when the provider did not say. Unknown is not zero.
	Cost *Money `json:"cost_usd,omitempty"`
	// Equivalent says that a subscription paid, and Cost is what the API would have charged.
	Equivalent bool `json:"api_equivalent,omitempty"`
}

// Tokens counts every token, cached ones too.
func (u Usage) Tokens() int64 { return u.InputTokens + u.CachedTokens + u.OutputTokens }

// Cap limits spending. A zero field sets no limit.
type Cap struct {
	USD    Money `json:"usd,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
}

// Reached reports whether spending has met either limit.
func (c Cap) Reached(cost Money, tokens int64) bool {
	return c.USD > 0 && cost >= c.USD || c.Tokens > 0 && tokens >= c.Tokens
}

// Within takes the lower of each limit.
func (c Cap) Within(other Cap) Cap {
	return Cap{USD: lower(c.USD, other.USD), Tokens: lower(c.Tokens, other.Tokens)}
}

func lower[N Money | int64](a, b N) N {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Times multiplies both limits.
func (c Cap) Times(n int64) Cap { return Cap{USD: c.USD * Money(n), Tokens: c.Tokens * n} }

// Left is one of some equal shares of what remains. A limit never shrinks to
// zero, which would lift it.
func (c Cap) Left(cost Money, tokens, shares int64) Cap {
	if c.USD > 0 {
		c.USD = max((c.USD-cost)/Money(shares), 1)
	}
	if c.Tokens > 0 {
		c.Tokens = max((c.Tokens-tokens)/shares, 1)
	}
	return c
}

func (c Cap) String() string {
	switch {
	case c.USD > 0 && c.Tokens > 0:
		return c.USD.String() + " and " + Plural(c.Tokens, "token")
	case c.USD > 0:
		return c.USD.String()
	case c.Tokens > 0:
		return Plural(c.Tokens, "token")
	}
	return "no cap"
}
