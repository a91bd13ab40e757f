package capture

import (
	"context"
	"strings"

	"chassis/domain/surface"
)

// ofRelation joins a catalog of parts to the relations c that are captured.
func ofRelation(oid string) string {
	return ` JOIN pg_class c ON c.oid = ` + oid + ` JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND ` + made("c.oid")
}

// part starts each row that belongs to a relation.
type part struct {
	OID string `json:"oid"`
}

func (r *reader) relation(p part) *surface.Relation { return &r.snapshot.Relations[r.relations[p.OID]] }

func viewOption(name string) string {
	return `(SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = '` + name + `')`
}

// plainOptions are a foreign table's options whose values are kept. Any other may hold a secret.
const plainOptions = `'schema_name', 'table_name', 'updatable', 'truncatable', 'filename', 'format', 'header', 'delimiter'`

var relationsQuery = `SELECT c.oid, n.nspname AS schema, c.relname AS name, pg_get_userbyid(c.relowner) AS owner,
	CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view' WHEN 'f' THEN 'foreign_table' WHEN 'S' THEN 'sequence' ELSE 'table' END AS kind,
	CASE c.relkind WHEN 'S' THEN ` + grants("c.relacl", "s", "c.relowner") + ` ELSE ` + grants("c.relacl", "r", "c.relowner") + ` END AS acl,
	c.relrowsecurity AS row_security, c.relforcerowsecurity AS force_row_security,
	c.relpersistence = 'u' AND (c.relkind <> 'S' OR NOT EXISTS (SELECT FROM pg_depend d
		WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype IN ('a', 'i'))) AS unlogged,
	CASE WHEN c.relkind IN ('v', 'm') THEN rtrim(ltrim(pg_get_viewdef(c.oid)), ';')
		WHEN c.relkind = 'S' THEN (SELECT format('AS %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s%s', format_type(seqtypid, NULL),
			seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END) FROM pg_sequence WHERE seqrelid = c.oid)
		WHEN c.relkind = 'f' THEN (SELECT format('SERVER %I', srvname) || coalesce(' OPTIONS (' || (
				SELECT string_agg(option_name || CASE WHEN option_name IN (` + plainOptions + `) THEN ' ' || quote_literal(option_value) ELSE '' END,
					', ' ORDER BY option_name) FROM pg_options_to_table(ftoptions)) || ')', '')
				|| coalesce((SELECT string_agg(format(' COLUMN %I READS %L', attname, option_value), '' ORDER BY attname)
					FROM pg_attribute, pg_options_to_table(attfdwoptions) WHERE attrelid = c.oid AND NOT attisdropped
					AND option_name = 'column_name' AND option_value <> attname), '')
			FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid)
		ELSE '' END AS definition,
	` + viewOption("security_invoker") + `::bool AS security_invoker, ` + viewOption("security_barrier") + `::bool AS security_barrier,
	lower(` + viewOption("check_option") + `) AS check_option,
	ARRAY(SELECT o FROM unnest(c.reloptions) o WHERE o !~ '^(security_invoker|security_barrier|check_option)=')
		|| ('of_type=' || format_type(nullif(c.reloftype, 0), NULL)) AS options,
	CASE c.relkind WHEN 'p' THEN pg_get_partkeydef(c.oid) END AS partition_key, pg_get_expr(c.relpartbound, c.oid) AS partition_bound,
	(SELECT json_agg(json_build_object('schema', pn.nspname, 'name', p.relname)) FROM pg_inherits
		JOIN pg_class p ON p.oid = inhparent JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE inhrelid = c.oid) AS parents,
	CASE c.relkind WHEN 'S' THEN (SELECT json_build_object('schema', n.nspname, 'name', (SELECT relname FROM pg_class WHERE oid = d.refobjid),
			'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = d.refobjid AND attnum = d.refobjsubid))
		FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.refclassid = 'pg_class'::regclass
			AND d.deptype IN ('a', 'i') LIMIT 1) END AS owned_by,
	CASE WHEN c.relkind IN ('r', 'p') THEN CASE c.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' WHEN 'i' THEN
		concat('USING INDEX ', (SELECT indexrelid::regclass FROM pg_index WHERE indrelid = c.oid AND indisreplident LIMIT 1)) END END AS replica_identity,
	` + extensionOf("pg_class", "c.oid") + ` AS extension
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND ` + made("c.oid")

func (r *reader) readRelations(ctx context.Context) error {
	type row struct {
		part
		surface.Relation
		ACL        acl      `json:"acl"`
		Options    settings `json:"options"`
		Definition printed  `json:"definition"`
	}
	r.relations = map[string]int{}
	return each(ctx, r, relationsQuery, func(row row) {
		relation := row.Relation
		relation.ACL, relation.Options, relation.Definition = surface.ACL(row.ACL), row.Options, string(row.Definition)
		r.relations[row.OID] = len(r.snapshot.Relations)
		r.snapshot.Relations = append(r.snapshot.Relations, relation)
	})
}

func (r *reader) columns(ctx context.Context) error {
	type row struct {
		part
		surface.Column
		ACL acl `json:"acl"`
	}
	return each(ctx, r, `SELECT c.oid, a.attname AS name, format_type(a.atttypid, a.atttypmod) AS type, a.attnotnull AS not_null, a.attacl AS acl,
		CASE WHEN a.atthasdef THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum) END AS default,
		CASE WHEN a.attgenerated = 's' THEN 'stored' WHEN a.attgenerated = 'v' THEN 'virtual'
			WHEN c.relispartition THEN NULL
			WHEN a.attidentity = 'a' THEN 'always as identity' WHEN a.attidentity = 'd' THEN 'by default as identity' END AS generated,
		CASE WHEN a.attcollation <> 0 THEN
			(SELECT a.attcollation::regcollation::text FROM pg_type WHERE oid = a.atttypid AND typcollation <> a.attcollation) END AS collation
		FROM pg_attribute a`+ofRelation("a.attrelid")+` AND c.relkind <> 'S' AND NOT a.attisdropped AND (a.attnum > 0 OR a.attacl IS NOT NULL)`, func(row row) {
		row.Column.ACL = surface.ACL(row.ACL)
		relation := r.relation(row.part)
		relation.Columns = append(relation.Columns, row.Column)
	})
}

func (r *reader) policies(ctx context.Context) error {
	type row struct {
		part
		surface.Policy
		Using printed `json:"using"`
		Check printed `json:"check"`
	}
	return each(ctx, r, `SELECT c.oid, polname AS name, NOT polpermissive AS restrictive,
		CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END AS command,
		ARRAY(SELECT DISTINCT CASE id WHEN 0 THEN 'public' ELSE pg_get_userbyid(id) END FROM unnest(polroles) id) AS roles,
		CASE WHEN polqual IS NULL THEN '' ELSE pg_get_expr(polqual, c.oid) END AS using,
		CASE WHEN polwithcheck IS NULL THEN '' ELSE pg_get_expr(polwithcheck, c.oid) END AS check
		FROM pg_policy`+ofRelation("polrelid"), func(row row) {
		row.Policy.Using, row.Policy.Check = string(row.Using), string(row.Check)
		relation := r.relation(row.part)
		relation.Policies = append(relation.Policies, row.Policy)
	})
}

// constraints leaves out valid NOT NULL constraints, which only PostgreSQL 18
// lists, and constraint triggers, which are read as triggers.
func (r *reader) constraints(ctx context.Context) error {
	type row struct {
		part
		surface.Constraint
		Definition printed `json:"definition"`
	}
	const switchedOff = `k.oid IN (SELECT tgconstraint FROM pg_trigger WHERE tgisinternal AND tgenabled IN ('D', 'R'))`
	return each(ctx, r, `SELECT c.oid, k.conname AS name, pg_get_constraintdef(k.oid) AS definition, NOT k.convalidated AS not_valid,
		`+switchedOff+r.since(18, " OR NOT k.conenforced", "")+` AS disabled
		FROM pg_constraint k`+ofRelation("k.conrelid")+` AND k.contype <> 't' AND (k.contype <> 'n' OR NOT k.convalidated)
		AND (k.conparentid = 0 AND (k.coninhcount = 0 OR k.conislocal AND NOT c.relispartition) OR `+switchedOff+`)`, func(row row) {
		row.Constraint.Definition = strings.TrimSuffix(strings.TrimSuffix(string(row.Definition), " NOT VALID"), " NOT ENFORCED")
		relation := r.relation(row.part)
		relation.Constraints = append(relation.Constraints, row.Constraint)
	})
}

func (r *reader) indexes(ctx context.Context) error {
	type row struct {
		part
		surface.Index
		Definition printed `json:"definition"`
	}
	return each(ctx, r, `SELECT c.oid, x.relname AS name, pg_get_indexdef(x.oid) AS definition, NOT i.indisvalid AS invalid
		FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid`+ofRelation("i.indrelid")+` AND (NOT i.indisvalid OR NOT x.relispartition
			AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = x.oid AND d.deptype = 'i'))`, func(row row) {
		row.Index.Definition = string(row.Definition)
		relation := r.relation(row.part)
		relation.Indexes = append(relation.Indexes, row.Index)
	})
}

func (r *reader) triggers(ctx context.Context) error {
	type row struct {
		part
		surface.Trigger
		Definition printed         `json:"definition"`
		Routine    surface.Routine `json:"routine"`
	}
	// Before PostgreSQL 15 a partition's copy of a trigger is marked internal, as a foreign key's is.
	return each(ctx, r, `SELECT c.oid, t.tgname AS name, pg_get_triggerdef(t.oid) AS definition, `+state("t.tgenabled")+` AS state,
		`+signature("t.tgfoid")+` AS routine FROM pg_trigger t`+ofRelation("t.tgrelid")+` AND CASE WHEN t.tgparentid = 0 THEN NOT t.tgisinternal
			ELSE t.tgname !~ '^RI_ConstraintTrigger' AND t.tgenabled <> (SELECT tgenabled FROM pg_trigger WHERE oid = t.tgparentid) END`, func(row row) {
		row.Trigger.Definition, row.Trigger.Routine = string(row.Definition), row.Routine.FullName()
		relation := r.relation(row.part)
		relation.Triggers = append(relation.Triggers, row.Trigger)
	})
}

// rules also finds what each view reads, because a view's query is its rule for SELECT.
func (r *reader) rules(ctx context.Context) error {
	type row struct {
		part
		surface.Rule
		Definition printed `json:"definition"`
		Calls      calls   `json:"calls"`
	}
	return each(ctx, r, `SELECT c.oid, w.rulename AS name, w.is_instead AS instead, `+state("w.ev_enabled")+` AS state,
		CASE w.ev_type WHEN '1' THEN 'SELECT' WHEN '2' THEN 'UPDATE' WHEN '3' THEN 'INSERT' ELSE 'DELETE' END AS command,
		CASE w.ev_type WHEN '1' THEN '' ELSE rtrim(pg_get_ruledef(w.oid), ';') END AS definition, `+uses("pg_rewrite", "w.oid", "c.oid")+`
		FROM pg_rewrite w`+ofRelation("w.ev_class"), func(row row) {
		relation := r.relation(row.part)
		if row.Command == "SELECT" {
			relation.Reads, relation.Calls = row.Reads, row.Calls
			return
		}
		row.Rule.Definition, row.Rule.Calls = string(row.Definition), row.Calls
		relation.Rules = append(relation.Rules, row.Rule)
	})
}
