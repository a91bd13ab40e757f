package capture_test

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"chassis/domain/surface/drift"
	"chassis/runner/surface/surfacetest"
)

const hundredTables = `DO $$ BEGIN FOR i IN %d..%d LOOP EXECUTE format('
	CREATE TABLE %%1$I (id bigserial PRIMARY KEY, tenant int NOT NULL CHECK (tenant > 0), name text, made timestamptz DEFAULT now());
	CREATE INDEX ON %%1$I (tenant); GRANT SELECT ON %%1$I TO web; ALTER TABLE %%1$I ENABLE ROW LEVEL SECURITY;
	CREATE POLICY own ON %%1$I TO web USING (tenant = 1)', 't' || i); END LOOP; END $$`

// BenchmarkCapture sets a capture beside pg_dump --schema-only on the same database.
// It meets its target when x-pg_dump is at most 1 and µs/table stays level.
func BenchmarkCapture(b *testing.B) {
	for _, version := range []surfacetest.Version{surfacetest.Default, surfacetest.Newer} {
		b.Run(string(version), func(b *testing.B) {
			db, made := surfacetest.Start(b, version), 0
			db.Exec(b, "CREATE ROLE web")
			for _, tables := range []int{500, 5000} {
				for ; made < tables; made += 100 {
					db.Exec(b, fmt.Sprintf(hundredTables, made, made+99))
				}
				b.Run(fmt.Sprint(tables), func(b *testing.B) { measure(b, db, tables) })
			}
		})
	}
}

func measure(b *testing.B, db surfacetest.Database, tables int) {
	var capturing, dumping, comparing time.Duration
	pgDump := db.Program(b, "pg_dump")
	for b.Loop() {
		start := time.Now()
		snapshot := db.Capture(b)
		capturing += time.Since(start)

		b.StopTimer()
		start = time.Now()
		if err := exec.Command(pgDump, "--schema-only", db.URL).Run(); err != nil {
			b.Fatal(err)
		}
		dumping += time.Since(start)
		start = time.Now()
		if found := drift.Compare(snapshot, snapshot, drift.Options{}).Differences; len(found) > 0 || len(snapshot.Relations) != 2*tables {
			b.Fatalf("got %d relations and %d differences", len(snapshot.Relations), len(found))
		}
		comparing += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(capturing)/float64(dumping), "x-pg_dump")
	b.ReportMetric(float64(capturing.Microseconds())/float64(b.N*tables), "µs/table")
	b.ReportMetric(float64(comparing.Milliseconds())/float64(b.N), "compare-ms")
}
