package capture_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"chassis/domain/surface/drift"
)

// kinds are changes to production. Each wants its differences, as "effect kind
// object / attribute". One that is not carried to a rehearsal clone ends in "!".
var kinds = []struct {
	change string
	want   []string
	// says is a part of the first sentence.
	says  string
	since int
}{
	{change: `CREATE SCHEMA extra; ALTER SCHEMA shop OWNER TO shop_clerk`, want: []string{"widens schema shop / owner", "none schema extra / existence"}},
	{change: `DROP TABLE shop.remarks; CREATE TABLE shop.copy (id serial PRIMARY KEY, b text UNIQUE); GRANT SELECT (b) ON shop.copy TO shop_clerk`,
		want: []string{"widens table shop.copy / existence!", "none table shop.remarks / existence"}},
	{change: `ALTER TABLE shop.visits ADD COLUMN source text; ALTER TABLE shop.orders ALTER buyer SET NOT NULL; ALTER TABLE shop.remarks ADD n serial`,
		want: []string{"none column shop.orders.buyer / not_null", "none column shop.remarks.n / existence", "none column shop.visits.source / existence"}},
	{change: `ALTER TABLE shop.orders ALTER twice DROP EXPRESSION; ALTER TABLE shop.returns ALTER reason TYPE text COLLATE "C"`,
		want: []string{"none column shop.orders.twice / default", "none column shop.orders.twice / generated", "none column shop.returns.reason / collation"}},
	{change: `ALTER TABLE shop.orders DROP CONSTRAINT one_slot; DROP INDEX shop.by_order; CREATE INDEX by_order ON shop.visits (order_id, day)`,
		want: []string{"none constraint shop.orders.one_slot / existence", "none index shop.visits.by_order / definition"}},
	{change: `ALTER TABLE desk.replies DISABLE TRIGGER ALL`, says: "is not enforced",
		want: []string{"none constraint desk.replies.replies_ticket_id_fkey / state", "none constraint desk.replies.replies_workspace_id_fkey / state"}},
	{change: `ALTER TABLE shop.visits_early DISABLE TRIGGER touched`, want: []string{"none trigger shop.visits_early.touched / existence"}, says: "is disabled"},
	{change: `CREATE TABLE shop.visits_2030 PARTITION OF shop.visits FOR VALUES FROM ('2030-01-01') TO ('2031-01-01')`,
		want: []string{"none table shop.visits_2030 / existence"}, says: "partition of `shop.visits`"},
	{change: `ALTER TABLE shop.orders SET (fillfactor = 50), REPLICA IDENTITY FULL; ALTER TABLE shop.remarks SET UNLOGGED; ALTER SEQUENCE shop.receipts INCREMENT 5`,
		want: []string{"none table shop.orders / option fillfactor", "none table shop.orders / replica_identity", "none sequence shop.receipts / definition", "none table shop.remarks / unlogged"}},
	{change: `CREATE OR REPLACE VIEW shop.open_orders AS SELECT id, status, buyer, items FROM shop.orders o`,
		want: []string{"widens view shop.open_orders / check_option", "changes view shop.open_orders / definition!"}},
	{change: `ALTER VIEW desk.customer_thread RESET (security_barrier)`, want: []string{"widens view desk.customer_thread / security_barrier"}},
	{change: `DROP VIEW shop.today; CREATE TABLE shop.today (day date)`, want: []string{"none view shop.today / kind"}},
	{change: `DROP RULE keep_orders ON shop.open_orders`, want: []string{"changes rule shop.open_orders.keep_orders / existence!"}},
	{change: `CREATE OR REPLACE PROCEDURE shop.settle(which integer) LANGUAGE sql AS 'DELETE FROM shop.orders'; ALTER FUNCTION shop.near STABLE;
		CREATE OR REPLACE AGGREGATE shop.add_up(integer) (sfunc = int4pl, stype = integer, initcond = '1');
		CREATE OR REPLACE FUNCTION shop.order_count() RETURNS bigint LANGUAGE sql RETURN 0`,
		want: []string{"none aggregate shop.add_up(integer) / definition", "none function shop.near(integer, integer) / definition",
			"none function shop.order_count() / definition", "none procedure shop.settle(integer) / definition"}},
	{change: `CREATE OR REPLACE FUNCTION desk.current_workspace() RETURNS uuid LANGUAGE sql STABLE AS 'SELECT id FROM desk.workspaces'`,
		want: []string{"changes function desk.current_workspace() / definition"}, says: "relies on it"},
	{change: `CREATE FUNCTION shop."back'door"(q text DEFAULT 'x') RETURNS SETOF shop.orders LANGUAGE sql SECURITY DEFINER SET search_path = "$user", shop
		AS $$ SELECT * FROM orders WHERE q <> '\' $$`, want: []string{`widens function shop."back'door"(text) / existence`}},
	{change: `ALTER DOMAIN shop.price DROP CONSTRAINT not_negative; ALTER TYPE shop.address ADD ATTRIBUTE zip text; DROP TYPE shop.span; REVOKE USAGE ON DOMAIN shop.price FROM PUBLIC`,
		want: []string{"narrows domain shop.price / not granted to PUBLIC", "none type shop.address / definition", "none domain shop.price / constraint not_negative", "none type shop.span / existence"}},
	{change: `CREATE EXTENSION pg_buffercache; DROP COLLATION shop.bytewise; DROP OPERATOR shop.~~~ (integer, integer); DROP STATISTICS shop.order_shape; CREATE CAST (shop.address AS integer) WITH INOUT`,
		want: []string{"none cast (shop.address AS integer) / existence", "none extension pg_buffercache / existence", `none operator shop."~~~"(integer, integer) / existence`,
			"none collation shop.bytewise / existence", "none statistics shop.order_shape / existence"}},
	{change: `ALTER EVENT TRIGGER watch_drops DISABLE; ALTER PUBLICATION order_feed SET TABLE shop.orders; CREATE PUBLICATION everything FOR ALL TABLES;
		CREATE SUBSCRIPTION inflow CONNECTION 'dbname=none' PUBLICATION other WITH (connect = false)`,
		want: []string{"widens publication everything / existence!", "changes subscription inflow / existence!", "changes publication order_feed / tables!", "changes event_trigger watch_drops / state!"}},
	{change: `GRANT USAGE ON FOREIGN SERVER warehouse TO shop_clerk; GRANT USAGE ON FOREIGN DATA WRAPPER inert TO shop_clerk; CREATE USER MAPPING FOR PUBLIC SERVER warehouse;
		ALTER FOREIGN TABLE shop.stock OPTIONS (SET table_name 'payroll')`,
		want: []string{"widens foreign_data_wrapper inert / granted to shop_clerk", "widens user_mapping public on warehouse / existence!",
			"widens foreign_server warehouse / granted to shop_clerk", "none foreign_table shop.stock / definition"}},
	{change: `GRANT CREATE ON DATABASE postgres TO shop_clerk; REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC; GRANT UPDATE ON shop.receipts TO shop_clerk;
		GRANT SET ON PARAMETER session_replication_role TO shop_clerk; GRANT CREATE ON SCHEMA public TO PUBLIC; GRANT CREATE ON TABLESPACE pg_default TO shop_clerk`,
		want: []string{"widens database database / granted to shop_clerk", "widens tablespace pg_default / granted to shop_clerk", "widens schema public / granted to PUBLIC",
			"widens parameter session_replication_role / granted to shop_clerk", "widens sequence shop.receipts / granted to shop_clerk", "narrows language plpgsql / not granted to PUBLIC"}},
	{change: `GRANT SELECT ON pg_authid TO shop_clerk; GRANT EXECUTE ON FUNCTION pg_read_file(text) TO shop_clerk`,
		want: []string{"widens built_in_relation pg_catalog.pg_authid / granted to shop_clerk", "widens built_in_routine pg_catalog.pg_read_file(text) / granted to shop_clerk"}},
	{change: `GRANT SELECT ("a b") ON shop."Odd ""name""; --" TO "Odd ""=/ role"`, says: "lacks USAGE on the schema `shop`",
		want: []string{`widens column shop."Odd ""name""; --"."a b" / granted to "Odd ""=/ role"`}},
	{change: `GRANT SELECT ON desk.people TO desk_agent`, want: []string{"widens table desk.people / granted to desk_agent"}, says: "do not allow all of this"},
	{change: `GRANT SELECT ON desk.people TO desk_analyst`, want: []string{"widens table desk.people / granted to desk_analyst"}, says: "row security leaves it no rows"},
	{change: `GRANT SELECT ON desk.agent_inbox TO desk_supervisor`,
		want: []string{"widens view desk.agent_inbox / granted to desk_supervisor"}, says: "another way"},
	{change: `REVOKE UPDATE ON shop.orders FROM shop_clerk; GRANT UPDATE (buyer) ON shop.orders TO shop_clerk; REVOKE GRANT OPTION FOR DELETE ON shop.returns FROM shop_clerk`,
		want: []string{"narrows table shop.orders / not granted to shop_clerk", "narrows table shop.returns / not granted to shop_clerk"}, says: "by another grant"},
	{change: `ALTER TABLE shop.orders OWNER TO shop_clerk; ALTER FUNCTION desk.promote_person OWNER TO CURRENT_USER; ALTER DATABASE postgres OWNER TO shop_clerk`,
		want: []string{"widens database database / owner", "widens function desk.promote_person(bigint) / owner", "widens table shop.orders / owner"}},
	{change: `ALTER DEFAULT PRIVILEGES FOR ROLE desk_owner REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC`, want: []string{"narrows default_privilege functions of desk_owner / not granted to PUBLIC"}},
	{change: `DROP POLICY never_mail_notes ON desk.replies; DROP POLICY thread_write ON desk.replies; CREATE POLICY "all" ON shop.orders USING (true);
		ALTER POLICY counter ON shop.orders USING (status IN ('open', 'paid') AND buyer = current_user AND items = 1); ALTER POLICY colleagues_only ON desk.people USING (is_admin)`,
		want: []string{"widens policy desk.replies.never_mail_notes / existence", "widens policy shop.orders.all / existence", "changes policy desk.people.colleagues_only / using",
			"narrows policy desk.replies.thread_write / existence", "narrows policy shop.orders.counter / using"}},
	{change: `ALTER TABLE desk.people ADD shared boolean; CREATE POLICY sharing ON desk.people USING (shared)`,
		want: []string{"widens policy desk.people.sharing / existence!", "none column desk.people.shared / existence"}},
	{change: `ALTER ROLE shop_clerk SUPERUSER LOGIN CONNECTION LIMIT 3; ALTER ROLE desk_gateway INHERIT; ALTER ROLE desk_agent IN DATABASE postgres SET desk.workspace = 'it''s';
		ALTER DATABASE postgres SET search_path = shop, "$user"`,
		want: []string{"widens role desk_gateway / inherit", "widens role shop_clerk / login", "widens role shop_clerk / superuser",
			"changes database database / setting search_path", "changes role desk_agent / setting desk.workspace", "none role shop_clerk / connection_limit"}},
	{change: `GRANT desk_agent TO desk_supervisor WITH ADMIN OPTION; GRANT pg_read_all_data TO shop_clerk; REVOKE desk_guest FROM desk_gateway`,
		want: []string{"widens membership desk_supervisor in desk_agent / options", "widens membership shop_clerk in pg_read_all_data / existence", "narrows membership desk_gateway in desk_guest / existence"}},
	{change: `DROP ROLE "Odd ""=/ role"`, want: []string{`narrows role "Odd ""=/ role" / existence!`}},
	{change: `ALTER FUNCTION shop.strpos(shop.citext, shop.citext) SECURITY DEFINER; ALTER FUNCTION shop.citext_hash OWNER TO shop_clerk;
		CREATE TABLE shop.tucked (); ALTER EXTENSION citext ADD TABLE shop.tucked`,
		want: []string{"widens function shop.citext_hash(shop.citext) / owner", "widens function shop.strpos(shop.citext, shop.citext) / security", "none table shop.tucked / existence"}},
	{change: `GRANT CREATE ON SCHEMA pg_catalog TO shop_clerk; CREATE VIEW information_schema.tucked AS SELECT 1`,
		want: []string{"widens built_in_schema pg_catalog / granted to shop_clerk", "none view information_schema.tucked / existence"}},
	{change: `ALTER FOREIGN TABLE shop.stock ALTER sku OPTIONS (column_name 'salary'); ALTER TYPE shop.address ALTER ATTRIBUTE town TYPE text COLLATE "C";
		ALTER SEQUENCE shop.receipts SET UNLOGGED`,
		want: []string{"none type shop.address / definition", "none sequence shop.receipts / unlogged", "none foreign_table shop.stock / definition"}},
	{change: `GRANT USAGE ON TYPE shop.address TO shop_clerk`, want: []string{"widens type shop.address / granted to shop_clerk"}, says: "They allow it by another way."},
	{change: `GRANT TEMP ON DATABASE postgres TO shop_clerk WITH GRANT OPTION`, want: []string{"widens database database / granted to shop_clerk"}, says: "pass that on"},
	{since: 16, change: `GRANT desk_agent TO desk_gateway WITH INHERIT TRUE; GRANT desk_guest TO desk_gateway WITH SET FALSE`,
		want: []string{"widens membership desk_gateway in desk_agent / options", "narrows membership desk_gateway in desk_guest / options"}},
	{since: 17, change: `GRANT MAINTAIN ON shop.orders TO shop_clerk`, want: []string{"widens table shop.orders / granted to shop_clerk"}},
	{since: 18, change: `ALTER TABLE desk.tickets ALTER CONSTRAINT requester_exists NOT ENFORCED`, want: []string{"none constraint desk.tickets.requester_exists / state"}},

	{change: `CREATE OR REPLACE FUNCTION shop.touch() RETURNS trigger LANGUAGE plpgsql AS $$
		begin -- Nothing to do.
			return new;
		end $$; COMMENT ON TABLE shop.orders IS 'Orders'; CREATE TEMP TABLE scratch (id serial); ALTER ROLE shop_clerk PASSWORD 'new';
		ALTER POLICY colleagues_only ON desk.people WITH CHECK (workspace_id = desk.current_workspace())`},
	{change: `CREATE TABLE goose_db_version (id serial PRIMARY KEY); CREATE TABLE schema_migrations (version text); CREATE TABLE desk.flyway_schema_history (v int);
		CREATE TABLE _prisma_migrations (); CREATE TABLE _sqlx_migrations (); CREATE TABLE migrations (id serial, migration text, batch int);
		CREATE SCHEMA drizzle CREATE TABLE __drizzle_migrations (id serial); CREATE SCHEMA supabase_migrations CREATE TABLE schema_migrations ()`},
	{change: `CREATE TABLE migrations (bird text, route text)`, want: []string{"none table public.migrations / existence"}},
}

func testKinds(t *testing.T, b bench) {
	for i, tc := range kinds {
		if b.clone.Major() < tc.since {
			continue
		}
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			production := b.after(t, tc.change)
			found := drift.Compare(b.clone, production, drift.Options{}).Differences
			got := summaries(found, b.wantCarried(t, b.clone, production))
			if !slices.Equal(got, tc.want) || tc.says != "" && !strings.Contains(found[0].Sentence, tc.says) {
				t.Errorf("after %s\nwant %q saying %q\ngot  %q%s", tc.change, tc.want, tc.says, got, describe(found))
			}
		})
	}
}

func summaries(found []drift.Difference, notCarried []string) []string {
	var all []string
	for _, d := range found {
		summary := fmt.Sprintf("%s %s %s / %s", d.Effect, d.Kind, d.Object, d.Attribute)
		if slices.Contains(notCarried, d.Sentence) {
			summary += "!"
		}
		all = append(all, summary)
	}
	return all
}
