package config

import (
	"maps"
	"math"
	"slices"

	"chassis/domain"
	"chassis/domain/document"
)

const (
	maxDollars = 1e9
	maxTokens  = 1e15
)

var capKeys = []string{"usd", "tokens"}

// ParseCap reads a spending cap from a JSON value: a number of dollars, or a
// map with usd, tokens or both. Nil sets no cap. Zero is refused, because a
// zero Cap would mean no limit. The error is a *domain.Refusal.
func ParseCap(value any) (domain.Cap, error) {
	limit, refusal := parseCap(value)
	if refusal != nil {
		return domain.Cap{}, refusal
	}
	return limit, nil
}

func parseCap(value any) (limit domain.Cap, refusal *domain.Refusal) {
	if value == nil {
		return limit, nil
	}
	fields, ok := value.(map[string]any)
	if !ok {
		fields = map[string]any{"usd": value}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch amount := number(fields[key]); {
		case key == "usd" && amount >= 1e-6 && amount <= maxDollars:
			limit.USD = domain.Dollars(amount)
		case key == "tokens" && amount >= 1 && amount <= maxTokens && amount == math.Trunc(amount):
			limit.Tokens = int64(amount)
		case key == "usd":
			return limit, domain.Refuse(domain.Invalid, "A spending cap must be a number of dollars above zero.").
				Then("Write 5, 0.50 or {usd: 5, tokens: 2000000}, with no quotes or $, or leave it out for no cap.")
		case key == "tokens":
			return limit, domain.Refuse(domain.Invalid, "A cap on tokens must be a whole number above zero.").Then("Write tokens: 2000000, or leave it out.")
		default:
			return limit, domain.Refuse(domain.Invalid, "A spending cap has no key %s.", document.Quote(key)).Then("%s", document.Suggest(key, capKeys))
		}
	}
	return limit, nil
}

// number is zero for a value that is not one.
func number(value any) float64 {
	switch value := value.(type) {
	case int:
		return float64(value)
	case int64:
		return float64(value)
	case float64:
		return value
	}
	return 0
}
