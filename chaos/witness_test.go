//go:build chaos && linux

package chaos

import (
	"context"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
)

// witnessSchema has the database note which process makes each claim and each commit, and
// when. It knows a process by the name on its connections, and not by anything that Chassis writes.
const witnessSchema = `
CREATE SCHEMA witness;
CREATE TABLE witness.deaths (life text, at timestamptz DEFAULT clock_timestamp());
CREATE TABLE witness.claims (run text, fence bigint, life text, at timestamptz, PRIMARY KEY (run, fence));
CREATE TABLE witness.commits (run text, first bigint, life text, owner text, at timestamptz, PRIMARY KEY (run, first));
CREATE FUNCTION witness.note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD IS NULL OR NEW.fence <> OLD.fence THEN
        INSERT INTO witness.claims VALUES (NEW.id, NEW.fence, current_setting('application_name'), clock_timestamp());
    END IF;
    IF NEW.seq <> OLD.seq THEN
        INSERT INTO witness.commits VALUES (NEW.id, OLD.seq + 1, current_setting('application_name'),
            coalesce((SELECT life FROM witness.claims WHERE run = OLD.id AND fence = OLD.fence AND OLD.owner IS NOT NULL), 'nobody'),
            clock_timestamp());
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER INSERT OR UPDATE OF seq, fence ON runs FOR EACH ROW EXECUTE FUNCTION witness.note();`

// commit is a step as the database saw it arrive: from which process, and who held the claim then.
type commit struct {
	First       int64
	Life, Owner string
	At          time.Time
}

func rowsOf[T any](w *world, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := w.db.Query(context.Background(), sql, args...) // CollectRows reports the error.
	return pgx.CollectRows(rows, scan)
}

func (w *world) commits(run string) []commit {
	all, err := rowsOf(w, pgx.RowToStructByPos[commit], `SELECT first, life, owner, at FROM witness.commits WHERE run = $1 ORDER BY first`, run)
	must(w.t, err)
	return all
}

// held lists the runs that a node owns. While the database is away, there are none.
func (w *world) held(n *node) []string {
	runs, _ := rowsOf(w, pgx.RowTo[string], `
		SELECT id FROM runs r JOIN witness.claims c ON c.run = r.id AND c.fence = r.fence
		WHERE r.owner IS NOT NULL AND c.life = $1 ORDER BY id`, n.life())
	return runs
}

// slowestTakeover is the longest that any run went from its owner's death to another's first commit.
func (w *world) slowestTakeover() (seconds float64) {
	must(w.t, w.db.QueryRow(context.Background(), `
		SELECT coalesce(extract(epoch FROM max(c.at - d.at)), 0)::float8
		FROM witness.deaths d JOIN witness.claims old USING (life)
		JOIN witness.claims next ON next.run = old.run AND next.fence = old.fence + 1 AND next.at > d.at
		JOIN LATERAL (SELECT * FROM witness.commits WHERE run = old.run AND at > next.at ORDER BY first LIMIT 1) c ON true
		JOIN log ON log.run = c.run AND log.seq = c.first AND convert_from(log.body, 'UTF8')::jsonb ->> 'kind' = 'taken_over'`).Scan(&seconds))
	return seconds
}

// fence matches the comparison of a run's claim with the one that a commit carries.
var fence = regexp.MustCompile(`[\w.]*owner = [\w.]+ AND [\w.]*fence = [\w.]+`)

// removeFence rewrites the functions that commit, in this database alone, so that they take any node's word.
func (w *world) removeFence() {
	definitions, err := rowsOf(w, pgx.RowTo[string], `SELECT pg_get_functiondef(oid) FROM pg_proc WHERE prosrc LIKE '%INSERT INTO log %'`)
	must(w.t, err)
	for _, definition := range definitions {
		if !fence.MatchString(definition) {
			w.t.Fatalf("no fence is to be found in %s", definition)
		}
		w.exec(fence.ReplaceAllString(definition, "true"))
	}
	w.say("the fence is removed")
}
