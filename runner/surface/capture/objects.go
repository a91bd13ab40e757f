package capture

import (
	"context"

	"chassis/domain/surface"
)

func (r *reader) readRoutines(ctx context.Context) error {
	type row struct {
		surface.Routine
		ACL        acl      `json:"acl"`
		Settings   settings `json:"settings"`
		Calls      calls    `json:"calls"`
		Parameters printed  `json:"parameters"`
	}
	return each(ctx, r, `SELECT n.nspname AS schema, p.proname AS name, oidvectortypes(p.proargtypes) AS arguments,
		CASE p.prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END AS kind,
		pg_get_function_arguments(p.oid) AS parameters, pg_get_function_result(p.oid) AS result, l.lanname AS language,
		`+r.since(14, "p.prosqlbody IS NOT NULL", "false")+` AS parsed,
		CASE WHEN p.prokind = 'a' THEN (SELECT concat_ws(', ', 'SFUNC = ' || aggtransfn::text, 'STYPE = ' || format_type(aggtranstype, NULL),
				'FINALFUNC = ' || nullif(aggfinalfn::text, '-'), 'COMBINEFUNC = ' || nullif(aggcombinefn::text, '-'),
				'MSFUNC = ' || nullif(aggmtransfn::text, '-'), 'INITCOND = ' || quote_literal(agginitval)) FROM pg_aggregate WHERE aggfnoid = p.oid)
			ELSE coalesce(`+r.since(14, "pg_get_function_sqlbody(p.oid)", "NULL")+`, concat_ws(', ', p.probin, p.prosrc)) END AS body,
		CASE WHEN p.prokind <> 'p' THEN concat_ws(' ', CASE p.provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' ELSE 'VOLATILE' END,
			CASE WHEN p.proisstrict THEN 'STRICT' END, CASE WHEN p.proleakproof THEN 'LEAKPROOF' END, CASE p.prokind WHEN 'w' THEN 'WINDOW' END,
			CASE p.proparallel WHEN 's' THEN 'PARALLEL SAFE' WHEN 'r' THEN 'PARALLEL RESTRICTED' END) END AS traits,
		p.prosecdef AS definer, p.proconfig AS settings, pg_get_userbyid(p.proowner) AS owner, `+grants("p.proacl", "f", "p.proowner")+` AS acl,
		`+extensionOf("pg_proc", "p.oid")+` AS extension, `+uses("pg_proc", "p.oid", "0::oid")+`
		FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang WHERE `+made("p.oid")+`
		AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'i')`, func(row row) {
		routine := row.Routine
		routine.ACL, routine.Settings, routine.Calls, routine.Parameters = surface.ACL(row.ACL), row.Settings, row.Calls, string(row.Parameters)
		r.snapshot.Routines = append(r.snapshot.Routines, routine)
	})
}

// source is the query for one kind of surface.Object. Its attributes are a text[] of name=value.
type source struct {
	kind  surface.Kind
	query string
}

func (r *reader) objects(ctx context.Context) error {
	type row struct {
		surface.Object
		ACL        acl      `json:"acl"`
		Attributes settings `json:"attributes"`
	}
	sources := append(append(r.typeSources(), r.replicationSources()...), serverSources...)
	if r.snapshot.Major() >= 15 {
		sources = append(sources, source{surface.KindParameter, `SELECT parname AS name, paracl AS acl FROM pg_parameter_acl`})
	}
	for _, source := range sources {
		err := r.optional(ctx, source.kind, func() error {
			return each(ctx, r, source.query, func(row row) {
				object := row.Object
				object.Kind, object.ACL, object.Attributes = source.kind, surface.ACL(row.ACL), row.Attributes
				r.snapshot.Objects = append(r.snapshot.Objects, object)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// collate names a collation that is not its type's own.
func collate(collation, ofType string) string {
	return `(SELECT 'COLLATE ' || ` + collation + `::regcollation::text FROM pg_type WHERE oid = ` + ofType + ` AND typcollation <> ` + collation + `)`
}

func (r *reader) typeSources() []source {
	types := func(attributes, which string) string {
		return `SELECT n.nspname AS schema, t.typname AS name, pg_get_userbyid(t.typowner) AS owner, ` + grants("t.typacl", "T", "t.typowner") + ` AS acl,
			` + attributes + ` AS attributes FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
			WHERE ` + made("t.oid") + ` AND ` + which + ` AND ` + standalone("pg_type", "t.oid")
	}
	return []source{
		{surface.KindType, types(`ARRAY['definition=' || CASE t.typtype
			WHEN 'e' THEN format('ENUM (%s)', (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
			WHEN 'c' THEN format('(%s)', (SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
				`+collate("attcollation", "atttypid")+`), ', ' ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
			WHEN 'r' THEN (SELECT format('RANGE (%s)', concat_ws(', ', format_type(rngsubtype, NULL), nullif(rngcanonical::text, '-'), nullif(rngsubdiff::text, '-'),
				`+collate("rngcollation", "rngsubtype")+`))
				FROM pg_range WHERE rngtypid = t.oid)
			ELSE format('(INPUT = %s, OUTPUT = %s)', t.typinput, t.typoutput) END]`, `t.typtype NOT IN ('d', 'm')`)},
		{surface.KindDomain, types(`ARRAY['type=' || format_type(t.typbasetype, t.typtypmod), 'default=' || pg_get_expr(t.typdefaultbin, 0),
			CASE WHEN t.typnotnull THEN 'not_null=yes' END, 'collation=' || nullif(nullif(t.typcollation, 0), 100)::regcollation::text]
			|| ARRAY(SELECT format('constraint %s=%s', replace(conname, '=', ' '), pg_get_constraintdef(k.oid)) FROM pg_constraint k WHERE contypid = t.oid AND contype = 'c')`,
			`t.typtype = 'd'`)},
		{surface.KindCollation, `SELECT n.nspname AS schema, collname AS name, pg_get_userbyid(collowner) AS owner,
			ARRAY['provider=' || collprovider::text, 'deterministic=' || collisdeterministic,
				'locale=' || coalesce(to_jsonb(o) ->> 'colllocale', to_jsonb(o) ->> 'colliculocale', collcollate)] AS attributes
			FROM pg_collation o JOIN pg_namespace n ON n.oid = collnamespace
			WHERE n.nspname <> 'pg_catalog' AND ` + made("o.oid") + ` AND ` + standalone("pg_collation", "o.oid")},
		{surface.KindOperator, `SELECT n.nspname AS schema, oprname AS name, pg_get_userbyid(oprowner) AS owner,
			format('(%s, %s)', coalesce(format_type(nullif(oprleft, 0), NULL), 'NONE'), format_type(oprright, NULL)) AS detail,
			ARRAY['function=' || oprcode::oid::regprocedure::text] AS attributes
			FROM pg_operator o JOIN pg_namespace n ON n.oid = oprnamespace WHERE ` + made("o.oid") + ` AND ` + standalone("pg_operator", "o.oid")},
		{surface.KindCast, `SELECT '' AS name, format('(%s AS %s)', format_type(castsource, NULL), format_type(casttarget, NULL)) AS detail,
			ARRAY['function=' || castfunc::regprocedure::text,
				'context=' || CASE castcontext WHEN 'i' THEN 'implicit' WHEN 'a' THEN 'assignment' ELSE 'explicit' END] AS attributes
			FROM pg_cast o WHERE o.oid >= ` + firstUserOID + ` AND ` + standalone("pg_cast", "o.oid")},
		{surface.KindStatistics, `SELECT n.nspname AS schema, stxname AS name, pg_get_userbyid(stxowner) AS owner,
			ARRAY['definition=' || pg_get_statisticsobjdef(o.oid)] AS attributes
			FROM pg_statistic_ext o JOIN pg_namespace n ON n.oid = stxnamespace WHERE ` + made("o.oid")},
	}
}

func (r *reader) replicationSources() []source {
	filter := r.since(15, `|| coalesce(' (' || (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname) FROM pg_attribute
		WHERE attrelid = prrelid AND attnum = ANY (prattrs::int2[])) || ')', '') || coalesce(' WHERE ' || pg_get_expr(prqual, prrelid), '')`, "")
	schemas := r.since(15, `, 'schemas=' || (SELECT string_agg(pnnspid::regnamespace::text, ', ' ORDER BY pnnspid::regnamespace::text COLLATE "C")
		FROM pg_publication_namespace WHERE pnpubid = p.oid)`, "")
	return []source{
		{surface.KindPublication, `SELECT pubname AS name, pg_get_userbyid(pubowner) AS owner, ARRAY[
			'publish=' || concat_ws(', ', CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
				CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END),
			CASE WHEN pubviaroot THEN 'via_root=yes' END,
			'tables=' || CASE WHEN puballtables THEN 'ALL TABLES' ELSE (SELECT string_agg(prrelid::regclass::text ` + filter + `, ', '
				ORDER BY prrelid::regclass::text COLLATE "C") FROM pg_publication_rel WHERE prpubid = p.oid) END` + schemas + `] AS attributes
			FROM pg_publication p`},
		{surface.KindSubscription, `SELECT subname AS name, pg_get_userbyid(subowner) AS owner,
			ARRAY['enabled=' || subenabled, 'publications=' || array_to_string(subpublications, ', ')] AS attributes
			FROM pg_subscription WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())`},
	}
}

var serverSources = []source{
	{surface.KindExtension, `SELECT extname AS name, ARRAY['version=' || extversion, 'schema=' || extnamespace::regnamespace::text] AS attributes FROM pg_extension`},
	{surface.KindEventTrigger, `SELECT evtname AS name, pg_get_userbyid(evtowner) AS owner, ` + extensionOf("pg_event_trigger", "o.oid") + ` AS extension,
		ARRAY['event=' || evtevent, 'function=' || evtfoid::regprocedure::text, 'state=' || ` + state("evtenabled") + `,
			'tags=' || (SELECT string_agg(tag, ', ' ORDER BY tag COLLATE "C") FROM unnest(evttags) tag)] AS attributes FROM pg_event_trigger o`},
	{surface.KindLanguage, `SELECT lanname AS name, pg_get_userbyid(lanowner) AS owner, ` + grants("lanacl", "l", "lanowner") + ` AS acl,
		` + extensionOf("pg_language", "o.oid") + ` AS extension, ARRAY['trusted=' || lanpltrusted] AS attributes FROM pg_language o`},
	{surface.KindForeignDataWrapper, `SELECT fdwname AS name, pg_get_userbyid(fdwowner) AS owner, ` + grants("fdwacl", "F", "fdwowner") + ` AS acl,
		` + extensionOf("pg_foreign_data_wrapper", "o.oid") + ` AS extension,
		ARRAY['handler=' || nullif(fdwhandler, 0)::regproc::text, 'options=' || ` + optionNames("fdwoptions") + `] AS attributes FROM pg_foreign_data_wrapper o`},
	{surface.KindForeignServer, `SELECT srvname AS name, pg_get_userbyid(srvowner) AS owner, ` + grants("srvacl", "S", "srvowner") + ` AS acl,
		` + extensionOf("pg_foreign_server", "o.oid") + ` AS extension,
		ARRAY['wrapper=' || fdwname, 'options=' || ` + optionNames("srvoptions") + `] AS attributes
		FROM pg_foreign_server o JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw`},
	{surface.KindUserMapping, `SELECT usename AS name, ' on ' || quote_ident(srvname) AS detail FROM pg_user_mappings`},
	{surface.KindTablespace, `SELECT spcname AS name, pg_get_userbyid(spcowner) AS owner, ` + grants("spcacl", "t", "spcowner") + ` AS acl FROM pg_tablespace`},
}
