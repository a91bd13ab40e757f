package provider

import (
	"fmt"
	"net/http"
	"time"

	"chassis/domain"
	"chassis/runner/process"
)

// longestWait bounds a reset time. No quota lasts longer than a month.
const longestWait = 32 * 24 * time.Hour

func fail(kind domain.FailureKind, format string, args ...any) *domain.Failure {
	return &domain.Failure{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

// exitFailure is the failure that an exit amounts to by itself, or nil.
func exitFailure(who string, exit process.Exit) *domain.Failure {
	if exit.OK() {
		return nil
	}
	kind := domain.Crashed
	switch exit.Ending {
	case process.Cancelled:
		kind = domain.Interrupted
	case process.TimedOut:
		kind = domain.TimedOut
	case process.Silent:
		kind = domain.Silent
	case process.NotStarted:
		kind = domain.NotStarted
	case process.Exited:
		// A shell answers so for a program that it cannot run or cannot find.
		if exit.Code == 126 || exit.Code == 127 {
			return fail(domain.NotStarted, "%s %s: a program is missing or not executable. Its checkout holds only what is committed, and what setup and copy add.", who, exit)
		}
	}
	return fail(kind, "%s %s.", who, exit)
}

// statusKind says whose fault an HTTP error of a model service is.
func statusKind(status int) domain.FailureKind {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return domain.SignedOut
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests:
		return domain.Quota
	case status == http.StatusRequestTimeout, status >= 500 && status < 600:
		return domain.Outage
	}
	return domain.Crashed
}

// plausible drops a reset time that has passed or is too far off to be meant.
func plausible(reset, now time.Time) time.Time {
	if !reset.After(now) || reset.After(now.Add(longestWait)) {
		return time.Time{}
	}
	return reset.UTC()
}
