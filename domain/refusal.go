// Package domain holds the small values that every layer shares. It and its
// sub-packages are pure: no clock, no randomness, no I/O.
package domain

import (
	"errors"
	"fmt"
)

// Code is what a program branches on when Chassis refuses something.
type Code string

// The codes appear in the JSON API and in --json output.
const (
	Invalid         Code = "invalid"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	Unconfirmed     Code = "unconfirmed"
	RateLimited     Code = "rate_limited"
	TooLarge        Code = "too_large"
	Unavailable     Code = "unavailable"
	AlreadyAnswered Code = "already_answered"
	QuestionVoid    Code = "question_void"
	DigestDiffers   Code = "digest_differs"
	RunClosed       Code = "run_closed"
	Stale           Code = "stale"
	Broken          Code = "broken"
	Pruned          Code = "pruned"
)

// Refusal is an error meant for a person: what is wrong, and what to do about it.
type Refusal struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy,omitempty"`
}

// Refuse returns a refusal whose reason is formatted from the arguments.
func Refuse(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Then returns the refusal with a remedy.
func (r *Refusal) Then(format string, args ...any) *Refusal {
	return &Refusal{Code: r.Code, Reason: r.Reason, Remedy: fmt.Sprintf(format, args...)}
}

func (r *Refusal) Error() string {
	if r.Remedy == "" {
		return r.Reason
	}
	return r.Reason + " " + r.Remedy
}

// IsRefusal reports whether err is, or wraps, a refusal with the given code.
func IsRefusal(err error, code Code) bool {
	var r *Refusal
	return errors.As(err, &r) && r.Code == code
}
