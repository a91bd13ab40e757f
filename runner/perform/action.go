package perform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"chassis/domain"
	"chassis/domain/expr"
	"chassis/domain/reducer"
	"chassis/domain/runlog"
	"chassis/domain/task"
	"chassis/runner/action"
	"chassis/runner/process"
	"chassis/runner/workspace"
)

// action runs a built-in deterministic action. It returns a result, and never dispatches or routes.
func (j *job) action(ctx context.Context) error {
	act := actors[j.stage().Use.Action]
	launch := runlog.Launch{}
	if act.confined != nil && act.confined(j.Def.Config) {
		if err := j.takeSlot(ctx); err != nil {
			return err
		}
		box, err := j.Sandbox()
		if err != nil {
			return err
		}
		launch.Sandbox = box.Name()
	}
	if err := j.start(launch); err != nil {
		return err
	}
	bounded, cancel := process.WithAwakeTimeout(ctx, j.stage().Timeout)
	defer cancel()
	result, err := j.act(bounded, act)
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return failed(domain.TimedOut, "The action ran past its timeout.")
	} else if err != nil {
		return err
	}
	j.report.Result, err = j.keepJSON(ctx, kindResult, result)
	return err
}

func (j *job) act(ctx context.Context, act actor) (any, error) {
	if j.work.Values == "" {
		return act.do(j, ctx, nil)
	}
	values, err := j.evidence.In(ctx).Document(j.work.Values)
	if err != nil {
		return nil, err
	}
	return act.do(j, ctx, task.ValuesOf(values).With)
}

// check runs one of the checks whose results are cached.
func (j *job) check(ctx context.Context, with map[string]any) (any, error) {
	return j.cachedCheck(ctx, j.stage().Use.Action, with)
}

func (j *job) cachedCheck(ctx context.Context, name string, with map[string]any) (json.RawMessage, error) {
	repo, err := j.session.Repo(ctx, j.work.Commit)
	if err != nil {
		return nil, err
	}
	request := action.Request{With: with, Repo: repo, Commit: j.work.Commit, Command: j.runForAction, StructureCommand: j.Def.Config.Structure}
	key, cacheable := action.CacheKey(ctx, name, request)
	if cacheable {
		if result, found, err := j.db.CacheGet(ctx, key); found || err != nil {
			j.report.Cached = found
			return result, err
		}
	}
	result, err := action.Run(ctx, name, request)
	if err == nil && cacheable {
		result = j.redactor().Redact(result)
		err = j.db.CachePut(ctx, key, result)
	}
	return result, err
}

const maxActionOutput = 64 << 10

// runForAction runs a configured command in the sandbox, on a checkout of the action's commit.
func (j *job) runForAction(ctx context.Context, command string, env []string) (int, []byte, error) {
	output := process.NewCapture(maxActionOutput)
	s, err := j.prepareSite(ctx, true, io.Discard)
	if err != nil {
		return 0, nil, err
	}
	exit := s.plainLauncher()(ctx, shell(command, s.lease.Dir, append(s.env, env...), 0, output))
	return exit.Code, output.Bytes(), exitFailure(exit)
}

const maxMemoryKey = 500

func memoryKey(with map[string]any) (string, error) {
	key, ok := reducer.Scalar(with["key"])
	if !ok || key == "" || len(key) > maxMemoryKey || domain.Printable(key) != key {
		return "", fmt.Errorf("with.key must be printable text of 1 to %d bytes", maxMemoryKey)
	}
	return key, nil
}

// remember keeps a value for the run's repository.
func (j *job) remember(ctx context.Context, with map[string]any) (any, error) {
	key, keyErr := memoryKey(with)
	value, err := json.Marshal(with["value"])
	if err == nil && len(value) > maxResult/2 {
		err = fmt.Errorf("with.value is over %d bytes", maxResult/2)
	}
	if err := errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	return map[string]any{"outcome": "done"}, j.db.Remember(ctx, j.State.Repository, key, value, j.State.Run)
}

func (j *job) recall(ctx context.Context, with map[string]any) (any, error) {
	key, err := memoryKey(with)
	if err != nil {
		return nil, err
	}
	content, found, err := j.db.Recall(ctx, j.State.Repository, key)
	if err != nil || !found {
		return map[string]any{"outcome": "missing"}, err
	}
	value, err := expr.DecodeJSON(content)
	return map[string]any{"outcome": "found", "value": value}, err
}

const maxDiff = 1 << 20

func (j *job) combine(ctx context.Context, _ map[string]any) (any, error) {
	parents := append([]domain.Commit{j.work.Commit}, j.work.Heads...)
	repo, err := j.session.Repo(ctx, append(parents, j.State.Baseline)...)
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("%s: %s\n\nChassis-Run: %s\n", j.Def.Profile.Name, j.Visit.Stage, j.State.Run)
	combined, err := repo.Combine(ctx, j.State.Run, j.work.Commit, j.work.Heads, message)
	if err != nil {
		return nil, err
	}
	if len(combined.Conflicts) > 0 {
		return map[string]any{"outcome": "conflict", "conflicts": combined.Conflicts, "head": j.work.Heads[combined.Head]}, nil
	}
	captured := workspace.Captured{Commit: combined.Commit}
	var errs [2]error
	captured.Changes, errs[0] = repo.Changes(ctx, j.work.Commit, combined.Commit, j.State.Baseline)
	captured.Diff, errs[1] = repo.Diff(ctx, j.work.Commit, combined.Commit, maxDiff)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return json.RawMessage(`{"outcome":"combined","conflicts":[]}`), j.keepCommit(ctx, repo, captured, parents...)
}
