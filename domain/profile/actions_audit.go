package profile

import (
	"maps"
	"strings"

	"chassis/domain/expr"
)

// auditArguments gives the shape of each argument of the audit's actions.
var auditArguments = map[string]shape{
	"paths": patternsShape, "changed": textsShape, "denied": textsShape, "failing": textsShape, "only": textsShape,
	"not_returned": textsShape, "database": textsShape, "proof_files": textsShape, "folder": textShape, "branch": textShape, "archive": filledShape,
	"budget": limitShape, "pack_bytes": limitShape, "limit": limitShape,
	"restore": {want: expr.Bool}, "held": {want: expr.Bool}, "classified": {want: expr.Bool},
	"lenses": {want: expr.List | expr.Map, each: &textShape},
}

// auditAction takes its outcomes and its arguments as words. An argument that ends in ? is optional.
func auditAction(outcomes, arguments string) action {
	a := action{outcomes: strings.Fields(outcomes), with: map[string]shape{}}
	for name := range strings.FieldsSeq(arguments) {
		name, optional := strings.CutSuffix(name, "?")
		if a.with[name] = auditArguments[name]; a.with[name].want == 0 {
			a.with[name] = shape{want: expr.List | expr.Map}
		}
		if !optional {
			a.required = append(a.required, name)
		}
	}
	return a
}

func withAuditActions(others map[string]action) map[string]action {
	const division, fix = "paths lenses areas excluded?", "findings manifest changed"
	all := map[string]action{
		"audit_lenses":    auditAction("passed failed", "lenses only? folder?"),
		"audit_inventory": auditAction("passed failed", "paths"),
		"audit_areas":     auditAction("passed failed", division),
		"audit_coverage":  auditAction("passed failed", division),
		"audit_plan":      auditAction("passed failed", division+" budget pack_bytes"),
		"audit_packs":     auditAction("passed failed", "investigations lenses pack_bytes leads? database?"),
		"audit_counts":    auditAction("passed failed", "returns"),
		"audit_collect":   auditAction("passed failed", "returns paths drift?"),
		"audit_merge":     auditAction("passed failed incomplete", "ledger batches returns"),
		"audit_verdicts":  auditAction("passed failed incomplete disputed", "ledger batches returns restore?"),
		"audit_reach":     auditAction("passed incomplete", "ledger claims drift?"),
		"audit_agenda":    auditAction("passed failed", "ledger limit"),
		"audit_clusters":  auditAction("passed failed", "findings clusters proof_files?"),
		"audit_manifest":  auditAction("passed failed", fix),
		"audit_proofs":    auditAction("passed failed incomplete", fix+" tests? access?"),
		"audit_close":     auditAction("passed failed", "ledger clusters repairs denied? failing?"),
		"audit_classify":  auditAction("passed", "ledger"),
		"audit_score":     auditAction("passed failed", "gates held ledger coverage not_returned classified classification"),
		"audit_report":    auditAction("passed", "ledger coverage not_returned scorecard paths lenses baseline_tests? branch?"),
		"audit_archive":   auditAction("passed failed", "archive"),
	}
	maps.Copy(all, others)
	return all
}
