package perform

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"chassis/domain"
	"chassis/runner/provider"
	"chassis/runner/workspace"
)

const (
	usageFile     = "usage.json"
	maxUsage      = 4 << 10
	meterInterval = 500 * time.Millisecond
)

var errOverCap = errors.New("the cap was reached")

// metered holds a command to its cap, as far as the command says what it uses.
type metered struct{ provider.Provider }

func (m metered) Dispatch(ctx context.Context, r provider.Request) provider.Response {
	if r.Cap == (domain.Cap{}) {
		return m.Provider.Dispatch(ctx, r)
	}
	r.Env = slices.Clone(r.Env)
	if r.Cap.USD > 0 {
		r.Env = append(r.Env, "CHASSIS_CAP_USD="+strconv.FormatFloat(r.Cap.USD.USD(), 'f', -1, 64))
	}
	if r.Cap.Tokens > 0 {
		r.Env = append(r.Env, "CHASSIS_CAP_TOKENS="+strconv.FormatInt(r.Cap.Tokens, 10))
	}
	running, stop := context.WithCancelCause(ctx)
	seen := make(chan domain.Usage, 1)
	go func() { seen <- meter(running, r, stop) }()
	response := m.Provider.Dispatch(running, r)
	stop(nil)
	last := <-seen
	stopped := errors.Is(context.Cause(running), errOverCap) && response.Failure != nil
	if stopped && response.Usage == (domain.Usage{}) {
		response.Usage = last // it was ended half way through writing the file
	}
	// A command may also stop by itself at the cap that it was told.
	gaveUp := response.Failure == nil && !hasResult(r.Out) || response.Failure != nil && response.Failure.Kind == domain.Crashed
	if stopped || gaveUp && reached(r.Cap, response.Usage) {
		response.Failure = &domain.Failure{Kind: domain.OverBudget, Detail: "The worker reached its cap of " + r.Cap.String() + "."}
	}
	return response
}

// meter stops a command that is at its cap on two looks in a row and has no
// result. The second look lets one through that was only finishing.
func meter(ctx context.Context, r provider.Request, stop context.CancelCauseFunc) (last domain.Usage) {
	for over := false; ; {
		select {
		case <-ctx.Done():
			return last
		case <-time.After(meterInterval):
		}
		var usage domain.Usage
		if content, err := workspace.ReadOutput(r.Out, usageFile, maxUsage); err == nil && json.Unmarshal(content, &usage) == nil && plausible(usage) {
			last = usage
		}
		if over && !hasResult(r.Out) {
			stop(errOverCap)
		}
		over = reached(r.Cap, last)
	}
}

// plausible keeps a reported figure from lowering or overflowing a sum.
func plausible(u domain.Usage) bool {
	const most = 1e12
	return min(u.InputTokens, u.CachedTokens, u.OutputTokens) >= 0 && max(u.InputTokens, u.CachedTokens, u.OutputTokens) <= most &&
		(u.Cost == nil || *u.Cost >= 0)
}

func hasResult(out string) bool {
	_, err := os.Lstat(filepath.Join(out, resultFile))
	return err == nil
}
