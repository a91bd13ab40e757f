package action

import (
	"context"
	"strings"

	"chassis/domain"
	"github.com/Masterminds/semver/v3"
)

func checkSemver(_ context.Context, request Request) (any, error) {
	versionText, err := required[string](request, "version", `a string such as "1.4.2"`)
	if err != nil {
		return nil, err
	}
	constraintText, err := required[string](request, "constraint", `a string such as "^1.2"`)
	if err != nil {
		return nil, err
	}
	var found domain.Problems
	result := struct {
		domain.Verdict
		Version string `json:"version"`
	}{}
	version, err := semver.NewVersion(strings.TrimSpace(versionText))
	if err != nil {
		found.Add("%q is not a version: %v.", versionText, err)
	} else {
		result.Version = version.String()
	}
	constraint, err := semver.NewConstraint(strings.TrimSpace(constraintText))
	if err != nil {
		found.Add("%q is not a version constraint: %v.", constraintText, err)
	}
	if found.Count() == 0 && !constraint.Check(version) {
		_, reasons := constraint.Validate(version)
		why := make([]string, len(reasons))
		for i, reason := range reasons {
			why[i] = reason.Error()
		}
		found.Add("%s does not satisfy %q: %s.", version, constraintText, strings.Join(why, "; "))
	}
	result.Verdict = found.Verdict()
	return result, nil
}
