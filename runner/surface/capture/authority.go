package capture

import (
	"context"
	"slices"

	"chassis/domain/surface"
)

func (r *reader) database(ctx context.Context) error {
	type row struct {
		Name, Owner, Bootstrap, Reader string
		ACL                            acl
	}
	return each(ctx, r, `SELECT datname AS name, pg_get_userbyid(datdba) AS owner, pg_get_userbyid(10) AS bootstrap, session_user AS reader,
		`+grants("datacl", "d", "datdba")+` AS acl FROM pg_database WHERE datname = current_database()`, func(row row) {
		r.snapshot.Database = surface.Database{Name: row.Name, Owner: row.Owner, ACL: surface.ACL(row.ACL)}
		r.snapshot.Bootstrap, r.snapshot.CapturedBy = row.Bootstrap, row.Reader
	})
}

func (r *reader) roles(ctx context.Context) error {
	return each(ctx, r, `SELECT rolname AS name, rolsuper AS superuser, rolinherit AS inherit, rolcreaterole AS create_role,
		rolcreatedb AS create_db, rolcanlogin AS login, rolreplication AS replication, rolbypassrls AS bypass_rls,
		rolconnlimit AS connection_limit, nullif(rolvaliduntil::text, 'infinity') AS valid_until FROM pg_roles`, func(role surface.Role) {
		r.snapshot.Roles = append(r.snapshot.Roles, role)
	})
}

func (r *reader) memberships(ctx context.Context) error {
	return each(ctx, r, `SELECT g.rolname AS role, u.rolname AS member, bool_or(m.admin_option) AS admin,
		bool_or(`+r.since(16, "m.inherit_option", "u.rolinherit")+`) AS inherit, bool_or(`+r.since(16, "m.set_option", "true")+`) AS set
		FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid JOIN pg_roles u ON u.oid = m.member GROUP BY 1, 2`,
		func(membership surface.Membership) {
			r.snapshot.Memberships = append(r.snapshot.Memberships, membership)
		})
}

// settings reads those made for this database after those made for all, which they override.
func (r *reader) settings(ctx context.Context) error {
	type row struct {
		Role     string
		Settings settings
	}
	return each(ctx, r, `SELECT (SELECT rolname FROM pg_roles WHERE oid = setrole) AS role, setconfig AS settings FROM pg_db_role_setting
		WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) ORDER BY setdatabase`, func(row row) {
		list := &r.snapshot.Database.Settings
		if i := slices.IndexFunc(r.snapshot.Roles, func(role surface.Role) bool { return role.Name == row.Role }); i >= 0 {
			list = &r.snapshot.Roles[i].Settings
		}
		*list = append(slices.DeleteFunc(*list, func(old surface.Setting) bool {
			_, overridden := surface.Lookup(row.Settings, old.Name)
			return overridden
		}), row.Settings...)
	})
}

func (r *reader) schemas(ctx context.Context) error {
	type row struct {
		surface.Schema
		ACL acl `json:"acl"`
	}
	return each(ctx, r, `SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, `+grants("nspacl", "n", "nspowner")+` AS acl,
		`+extensionOf("pg_namespace", "n.oid")+` AS extension FROM pg_namespace n WHERE nspname !~ '^(pg_|information_schema$)'`, func(row row) {
		row.Schema.ACL = surface.ACL(row.ACL)
		r.snapshot.Schemas = append(r.snapshot.Schemas, row.Schema)
	})
}

func (r *reader) defaultPrivileges(ctx context.Context) error {
	type row struct {
		surface.DefaultPrivilege
		ACL acl `json:"acl"`
	}
	return each(ctx, r, `SELECT pg_get_userbyid(defaclrole) AS role, n.nspname AS schema, defaclacl AS acl,
		CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS' WHEN 'T' THEN 'TYPES'
			WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END AS on
		FROM pg_default_acl LEFT JOIN pg_namespace n ON n.oid = defaclnamespace`, func(row row) {
		row.DefaultPrivilege.ACL = surface.ACL(row.ACL)
		r.snapshot.DefaultPrivileges = append(r.snapshot.DefaultPrivileges, row.DefaultPrivilege)
	})
}

// builtInGrants finds what was granted or revoked on the server's and extensions'
// own objects since they were installed: SELECT on pg_authid, say.
func (r *reader) builtInGrants(ctx context.Context) error {
	installed := func(catalog, oid string) string {
		return `(n.nspname = 'pg_catalog' AND ` + oid + ` < ` + firstUserOID + ` OR ` + extensionOf(catalog, oid) + ` IS NOT NULL)`
	}
	initial := func(catalog, oid, column string) string {
		return `(SELECT initprivs FROM pg_init_privs WHERE classoid = '` + catalog + `'::regclass AND objoid = ` + oid + ` AND objsubid = ` + column + `)`
	}
	relations := `SELECT n.nspname AS schema, c.relname AS name, '' AS detail, pg_get_userbyid(c.relowner) AS owner, c.relacl AS acl,
			` + grants(initial("pg_class", "c.oid", "0"), "r", "c.relowner") + ` AS initial
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relacl IS NOT NULL AND ` + installed("pg_class", "c.oid") + `
		UNION ALL SELECT n.nspname, c.relname, '.' || quote_ident(a.attname), pg_get_userbyid(c.relowner), a.attacl, ` + initial("pg_class", "c.oid", "a.attnum") + `
		FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE a.attacl IS NOT NULL AND ` + installed("pg_class", "c.oid")
	routines := `SELECT n.nspname AS schema, p.proname AS name, '(' || oidvectortypes(p.proargtypes) || ')' AS detail, pg_get_userbyid(p.proowner) AS owner,
			` + grants("p.proacl", "f", "p.proowner") + ` AS acl, ` + grants(initial("pg_proc", "p.oid", "0"), "f", "p.proowner") + ` AS initial
		FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE p.proacl IS NOT NULL AND ` + installed("pg_proc", "p.oid")
	schemas := `SELECT '' AS schema, nspname AS name, '' AS detail, pg_get_userbyid(nspowner) AS owner, ` + grants("nspacl", "n", "nspowner") + ` AS acl,
			ARRAY[makeaclitem(0, nspowner, 'USAGE', false)] AS initial FROM pg_namespace WHERE nspname IN ('pg_catalog', 'information_schema')`
	if err := r.regranted(ctx, surface.KindBuiltInSchema, schemas); err != nil {
		return err
	}
	if err := r.regranted(ctx, surface.KindBuiltInRelation, relations); err != nil {
		return err
	}
	return r.regranted(ctx, surface.KindBuiltInRoutine, routines)
}

func (r *reader) regranted(ctx context.Context, kind surface.Kind, query string) error {
	type row struct {
		Schema, Name, Detail, Owner string
		ACL, Initial                acl
	}
	return r.optional(ctx, kind, func() error {
		return each(ctx, r, query, func(row row) {
			object := surface.Object{Kind: kind, Schema: row.Schema, Name: row.Name, Detail: row.Detail}
			for _, grant := range row.ACL {
				_, everyone := surface.ACL(row.Initial).Find(surface.Public, grant.Privilege)
				_, still := surface.ACL(row.ACL).Find(surface.Public, grant.Privilege)
				if grant.Grantee != row.Owner && !slices.Contains(row.Initial, grant) && (!everyone || !still) {
					object.ACL = append(object.ACL, grant)
				}
			}
			for _, grant := range row.Initial {
				if _, still := surface.ACL(row.ACL).Find(surface.Public, grant.Privilege); grant.Grantee == surface.Public && !still {
					object.Attributes = append(object.Attributes, surface.Setting{Name: string(grant.Privilege) + " for PUBLIC", Value: "revoked"})
				}
			}
			if object.ACL != nil || object.Attributes != nil {
				r.snapshot.Objects = append(r.snapshot.Objects, object)
			}
		})
	})
}
