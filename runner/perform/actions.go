package perform

import (
	"context"
	"encoding/json"
	"slices"

	"chassis/domain"
	"chassis/domain/audit"
	"chassis/domain/config"
	"chassis/domain/reducer"
	"chassis/domain/tasklist"
	"chassis/storage"
)

// doer returns an action's result, which is encoded as JSON.
type doer = func(j *job, ctx context.Context, with map[string]any) (any, error)

// actor performs one action.
type actor struct {
	do doer
	// confined says whether it runs the repository's code, and so needs the sandbox and a slot. Nil is never.
	confined func(*config.Config) bool
}

func always(*config.Config) bool { return true }

func delegatesStructure(c *config.Config) bool { return c.Structure != "" }

// actors has a row for each action in the profile format that the runner performs.
var actors = map[string]actor{
	reducer.Combine: {do: (*job).combine},
	"recall":        {do: (*job).recall},
	"remember":      {do: (*job).remember},

	"providers": {do: typed((*job).checkProviders)},
	"hand_over": {do: (*job).handOverNow},
	"archive":   {do: (*job).archive},

	"audit_lenses":    {do: typed((*job).auditLenses)},
	"audit_inventory": {do: onFiles(auditArguments.inventory)},
	"audit_areas":     {do: onFiles(audit.Division.CheckAreas)},
	"audit_coverage":  {do: onFiles(audit.Division.CheckCoverage)},
	"audit_plan":      {do: onFiles(auditArguments.plan)},
	"audit_packs":     {do: onFiles(audit.Packing.Pack)},
	"audit_counts":    {do: pure(auditArguments.counts)},
	"audit_collect":   {do: typed((*job).auditCollect)},
	"audit_merge":     {do: fallible(audit.Merging.Merge)},
	"audit_verdicts":  {do: fallible(audit.Judging.Judge)},
	"audit_reach":     {do: pure(audit.Reaching.Reach)},
	"audit_agenda":    {do: pure(auditArguments.agenda)},
	"audit_clusters":  {do: typed((*job).auditClusters)},
	"audit_manifest":  {do: pure(audit.Fix.Check)},
	"audit_proofs":    {do: pure(audit.Proving.Prove)},
	"audit_close":     {do: pure(audit.Closing.Close)},
	"audit_classify":  {do: typed((*job).auditClassify)},
	"audit_score":     {do: pure(auditScore)},
	"audit_report":    {do: typed((*job).auditReport)},
	"audit_archive":   {do: typed((*job).auditArchive)},

	"capacity":     {do: (*job).check},
	"citations":    {do: (*job).check},
	"regex_safety": {do: (*job).check},
	"semver":       {do: (*job).check},
	"structure":    {do: (*job).check, confined: delegatesStructure},

	tasklist.ReadyAction:  {do: (*job).taskReady, confined: delegatesStructure},
	tasklist.ChecksAction: {do: recorded((*trials).taskChecks), confined: always},

	"run_tests":       {do: recorded((*trials).runTests), confined: always},
	"compare_tests":   {do: typed((*job).compareTests)},
	"prove_fix":       {do: recorded((*trials).proveFix), confined: always},
	"test_changes":    {do: typed((*job).testChanges)},
	"detect":          {do: recorded((*trials).detect), confined: always},
	"compare_defects": {do: typed((*job).compareDefects)},
	"suppressions":    {do: typed((*job).suppressions)},

	"recall_defects":   {do: typed((*job).recallDefects)},
	"remember_defects": {do: typed((*job).rememberDefects)},

	"issue_create": {do: onGitHub((*job).createIssue)},
	"issue_close":  {do: onGitHub((*job).closeIssue)},
	"pull_open":    {do: onGitHub((*job).openPull)},
	"pull_read":    {do: onGitHub((*job).readPull)},

	"contract_read":  {do: onGitHub((*job).readContract)},
	"contract_admit": {do: onGitHub((*job).admitContract)},
	"contract_draft": {do: typed((*job).draftContract)},
	"candidate":      {do: typed((*job).candidate)},
	"verify":         {do: recorded((*trials).verify), confined: always},
	"rebase":         {do: typed((*job).rebase)},
	"push":           {do: typed((*job).push)},
	"push_branch":    {do: typed((*job).pushBranch)},
	"read_back":      {do: typed((*job).readBack)},
	"installed":      {do: recorded((*trials).installed), confined: always},

	"clone_build":        {do: onSurfaces((*surfaceAction).build), confined: always},
	"production_capture": {do: onSurfaces((*surfaceAction).capture)},
	"surface_compare":    {do: onSurfaces((*surfaceAction).compare)},
	"surface_lint":       {do: onSurfaces((*surfaceAction).lint)},
	"surface_claims":     {do: onSurfaces((*surfaceAction).checkClaims)},
	"surface_rehearse":   {do: onSurfaces((*surfaceAction).rehearse), confined: always},
}

// typed makes an actor's do of a function that takes its arguments as a struct.
func typed[Arguments, Result any](do func(*job, context.Context, Arguments) (Result, error)) doer {
	return func(j *job, ctx context.Context, with map[string]any) (any, error) {
		var arguments Arguments
		content, err := json.Marshal(with)
		if err == nil {
			err = json.Unmarshal(content, &arguments)
		}
		if err != nil {
			return nil, domain.Refuse(domain.Invalid, "The arguments of %s have the wrong shape: %v.", j.stage().Use.Action, err).
				Then("Correct the stage's with.")
		}
		return do(j, ctx, arguments)
	}
}

// attach stores large evidence that the result refers to by its digest.
func (j *job) attach(ctx context.Context, kind string, value any) (domain.Digest, error) {
	digest, err := j.keepJSON(ctx, kind, value)
	if err == nil {
		j.report.Attached = append(j.report.Attached, digest)
	}
	return digest, err
}

// madeHere reports whether this run holds the evidence under that kind. Only
// actions use their kinds, so a worker's artifact cannot pass for one.
func (j *job) madeHere(ctx context.Context, digest domain.Digest, kind string) (bool, error) {
	links, err := j.db.RunEvidence(ctx, j.State.Run)
	return slices.ContainsFunc(links, func(l storage.EvidenceLink) bool { return l.Digest == digest && l.Kind == kind }), err
}

// leave stores an artifact of the action, which expressions read as they do a worker's.
func (j *job) leave(ctx context.Context, name string, content []byte) (err error) {
	if j.report.Artifacts == nil {
		j.report.Artifacts = map[string]domain.Digest{}
	}
	j.report.Artifacts[name], err = j.keep(ctx, kindArtifact, j.redactor().Redact(content))
	return err
}
