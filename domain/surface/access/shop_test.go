package access_test

import (
	"testing"

	"chassis/domain/surface"
	"chassis/runner/surface/surfacetest"
)

const shopRoles = `
CREATE ROLE keeper; CREATE ROLE clerk; CREATE ROLE manager IN ROLE clerk; CREATE ROLE visitor;
CREATE ROLE gateway LOGIN NOINHERIT IN ROLE clerk, visitor;`

// shopSchema raises no lint.
const shopSchema = `
CREATE SCHEMA shop AUTHORIZATION keeper; CREATE SCHEMA vault AUTHORIZATION keeper;
GRANT USAGE ON SCHEMA shop TO clerk, visitor;
SET ROLE keeper;
CREATE FUNCTION shop.branch() RETURNS int LANGUAGE sql STABLE AS $$ SELECT current_setting('shop.branch')::int $$;
CREATE TABLE shop.staff (id int, branch int, name text, pin text);
CREATE TABLE shop.orders (id int, branch int, total int, state varchar(9));
CREATE TABLE shop.sales (branch int, day date) PARTITION BY RANGE (day);
CREATE TABLE shop.sales_old PARTITION OF shop.sales DEFAULT;
CREATE TABLE shop."Price List" ("Net.Price" int);
CREATE TABLE vault.keys (secret text);
ALTER TABLE shop.staff ENABLE ROW LEVEL SECURITY;
ALTER TABLE shop.orders ENABLE ROW LEVEL SECURITY;
ALTER TABLE shop.sales ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_branch ON shop.staff TO clerk USING (branch = shop.branch());
CREATE POLICY own_branch ON shop.orders TO clerk USING (branch = shop.branch() AND state IN ('new', 'paid'));
CREATE POLICY own_branch ON shop.sales FOR SELECT TO manager USING (branch = shop.branch());
GRANT SELECT (id, name) ON shop.staff TO clerk;
GRANT SELECT, INSERT ON shop.orders TO clerk, visitor;
GRANT SELECT ON shop.sales TO manager;
GRANT SELECT ON shop."Price List" TO visitor;
GRANT SELECT ON vault.keys TO clerk;
CREATE VIEW shop.open_orders WITH (security_invoker) AS SELECT id, total FROM shop.orders WHERE state = 'new';
GRANT SELECT ON shop.open_orders TO clerk;
CREATE FUNCTION shop.reset_pin(who bigint, why varchar) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
  AS $$ UPDATE shop.staff SET pin = NULL WHERE id = who AND branch = shop.branch() $$;
REVOKE ALL ON FUNCTION shop.reset_pin FROM PUBLIC;
GRANT EXECUTE ON FUNCTION shop.reset_pin TO manager;
RESET ROLE;`

// shop is a cluster in which the same small database is built again and again.
type shop struct{ surfacetest.Database }

func openShop(t *testing.T, version surfacetest.Version) shop {
	return shop{surfacetest.Start(t, version)}
}

func (s shop) clear(t *testing.T) {
	s.Exec(t, `DROP SCHEMA IF EXISTS shop, vault CASCADE;
		DO $$ DECLARE r text; BEGIN
			FOR r IN SELECT rolname FROM pg_roles WHERE oid >= 16384 LOOP EXECUTE format('DROP OWNED BY %1$I CASCADE; DROP ROLE %1$I', r); END LOOP;
		END $$`)
}

// with builds the shop afresh, changes it and captures it.
func (s shop) with(t *testing.T, change string) *surface.Snapshot {
	t.Helper()
	s.clear(t)
	s.Exec(t, shopRoles+shopSchema+change)
	return s.Capture(t)
}

// clone builds the shop on top of some set-up, and marks what came from that.
func (s shop) clone(t *testing.T, setup, migration string) *surface.Snapshot {
	t.Helper()
	s.clear(t)
	s.Exec(t, shopRoles+setup)
	before := s.Capture(t)
	s.Exec(t, shopSchema+migration)
	clone := s.Capture(t)
	clone.MarkSetup(before)
	return clone
}
