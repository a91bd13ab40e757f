package drift

import (
	"slices"
	"strings"

	"chassis/domain/surface"
)

// historyTables are where migration tools record what they have applied.
var historyTables = []string{
	"goose_db_version", "schema_migrations", "flyway_schema_history", "_prisma_migrations", "__drizzle_migrations", "_sqlx_migrations",
	"alembic_version", "django_migrations", "ar_internal_metadata", "knex_migrations", "knex_migrations_lock", "sequelizemeta",
	"databasechangelog", "databasechangeloglock", "__efmigrationshistory", "__diesel_schema_migrations", "pgmigrations", "gorp_migrations",
	"atlas_schema_revisions", "kysely_migration", "kysely_migration_lock", "typeorm_metadata", "mikro_orm_migrations",
	"refinery_schema_history", "seaql_migrations", "doctrine_migration_versions", "phinxlog", "bun_migrations", "bun_migration_locks",
}

// historyColumns tell a tool's table from an application's, where the name is an ordinary one.
var historyColumns = map[string][]string{
	"migrations":     {"id name timestamp", "batch id migration", "id name run_on", "executed_at hash id name"},
	"schema_version": {"version", "checksum description execution_time installed_by installed_on installed_rank script success type version"},
}

func isHistory(r *surface.Relation) bool {
	if r.Kind != surface.KindTable {
		return false
	}
	if shapes, ok := historyColumns[r.Name]; ok {
		var columns []string
		for _, column := range r.Columns {
			columns = append(columns, column.Name)
		}
		return slices.Contains(shapes, strings.Join(columns, " "))
	}
	return slices.Contains(historyTables, strings.ToLower(r.Name)) || r.Schema == "supabase_migrations" && r.Name == "seed_files"
}

// servesHistory reports whether a relation is a history table or the sequence of one.
func servesHistory(s *surface.Snapshot, r *surface.Relation) bool {
	if r.OwnedBy != nil {
		r = s.Relation(r.OwnedBy.Schema, r.OwnedBy.Name)
	}
	return r != nil && isHistory(r)
}

// holdsOnlyHistory reports whether a tool made the schema for its own tables.
func holdsOnlyHistory(s *surface.Snapshot, schema string) bool {
	found := false
	for i := range s.Relations {
		if r := &s.Relations[i]; r.Schema == schema {
			if !servesHistory(s, r) {
				return false
			}
			found = true
		}
	}
	return found && !slices.ContainsFunc(s.Routines, func(r surface.Routine) bool { return r.Schema == schema })
}
