package clone

import (
	"context"
	"embed"

	"chassis/runner/surface/migrate"
)

//go:embed supabase.sql
var platforms embed.FS

const platformRole = "supabase_admin"

// supplyPlatform stands in for Supabase where the migrations or production show
// it, unless clone.command has brought the real thing.
func (c *Clone) supplyPlatform(ctx context.Context) error {
	if !c.set.Supabase && (c.Production == nil || c.Production.Role(platformRole) == nil) {
		return nil
	}
	present := c.admin.ExecParams(ctx, "SELECT FROM pg_catalog.pg_roles WHERE rolname = $1", [][]byte{[]byte(platformRole)}, nil, nil, nil).Read()
	if present.Err != nil || c.Command != "" && len(present.Rows) > 0 {
		return present.Err
	}
	m, err := migrate.ReadFile(migrate.Place{FS: platforms, Path: "supabase.sql", Shown: "Chassis's stand-in for Supabase"})
	if err != nil {
		return err
	}
	c.note("Supabase's roles, schemas, functions and default grants were supplied, as a stand-in for the platform.")
	return c.apply(ctx, m)
}
