package main

import (
	"net/url"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"chassis/runner/surface/surfacetest"
)

// TestSurfaceScript runs the journeys in testdata/surface. Each has a production
// in a cluster of its own, at CHASSIS_PRODUCTION_URL with the password in
// PRODUCTION_PASSWORD. Besides most of TestScript's verbs there are:
//
//	production STATEMENTS  run them in production
//	deploy FILE...         run the files there, byte for byte
func TestSurfaceScript(t *testing.T) {
	t.Parallel()
	deadline, _ := t.Deadline()
	inProduction := func(ts *testscript.TestScript, sql string) {
		ts.Value(surfacetest.Default).(surfacetest.Database).Exec(ts.Value(scriptT{}).(*testing.T), sql)
	}
	testscript.RunT(scriptT{t}, testscript.Params{
		Dir: "testdata/surface", Deadline: deadline, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(scriptT).T
			db := surfacetest.Start(t, surfacetest.Default)
			address, err := url.Parse(db.URL)
			must(t, err)
			password, _ := address.User.Password()
			env.Vars = append(append(env.Vars, newEnvironment(t)...),
				"CHASSIS_PRODUCTION_URL="+db.URL, "PRODUCTION_PASSWORD="+password, "PSQL="+db.Program(t, "psql"))
			env.Values[scriptT{}], env.Values[surfacetest.Default] = t, db
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": verb(2, statusVerb), "gitinit": verb(1, gitinitVerb), "json": jsonVerb, "jsonenv": verb(3, jsonenvVerb), "sql": verb(1, sqlVerb),
			"production": verb(1, func(ts *testscript.TestScript, args []string) { inProduction(ts, strings.Join(args, " ")) }),
			"deploy": verb(1, func(ts *testscript.TestScript, files []string) {
				for _, file := range files {
					inProduction(ts, ts.ReadFile(file))
				}
			}),
		},
	})
}
