package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"
)

// TestScript runs the journeys in testdata/script. Each has its own HOME, CHASSIS_HOME
// and database; after `env CHASSIS_DATABASE_URL=` it uses the embedded cluster.
// Besides testscript's own verbs there are:
//
//	status N COMMAND...      run the command, which must exit with status N
//	gitinit DIR              make the folder a repository, with all in it committed on main
//	json FILE PATH VALUE     the JSON value at PATH must be VALUE; with !, must not be
//	jsonenv NAME FILE PATH   set the variable NAME to that value
//	await REGEXP COMMAND...  repeat the command until its standard output matches
//	freeaddr NAME            set the variable NAME to a free loopback HOST:PORT
//	usego CONFIG             put Go and make on PATH, and add a warm build cache to that configuration
//	sql STATEMENTS           run them in the script's database, and print the rows
//
// FILE may be stdout, and must hold nothing but JSON; several values count as an array.
// PATH is like gates.total or escalations.0.id, in which -1 is the last element and
// length counts them. Strings are compared bare, and all else as compact JSON.
func TestScript(t *testing.T) {
	t.Parallel()
	deadline, _ := t.Deadline()
	testscript.RunT(scriptT{t}, testscript.Params{
		Dir: "testdata/script", Deadline: deadline, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			t := env.T().(scriptT).T
			env.Vars = append(env.Vars, newEnvironment(t)...)
			env.Values[scriptT{}] = t
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": verb(2, statusVerb), "gitinit": verb(1, gitinitVerb), "json": jsonVerb, "jsonenv": verb(3, jsonenvVerb),
			"await": verb(2, awaitVerb), "freeaddr": verb(1, freeaddrVerb), "sql": verb(1, sqlVerb),
			"usego": verb(1, usegoVerb),
		},
	})
}

// scriptT lets the set-up and the verbs reach a script's own testing.T.
type scriptT struct{ *testing.T }

func (t scriptT) Run(name string, run func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { run(scriptT{t}) })
}

func (scriptT) Verbose() bool { return testing.Verbose() }

func verb(leastArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this verb takes at least %d arguments, and no !", leastArgs)
		}
		run(ts, args)
	}
}

func statusVerb(ts *testscript.TestScript, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func gitinitVerb(ts *testscript.TestScript, args []string) {
	const script = `mkdir -p "$1"; cd "$1"; git init -q --template= -b main; git add -A; git commit -q --allow-empty -m Start`
	ts.Check(ts.Exec("sh", "-ec", script, "sh", args[0]))
}

func jsonVerb(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH VALUE")
	}
	got, err := jsonAt(ts.ReadFile(args[0]), args[1])
	ts.Check(err)
	if (got == args[2]) == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

func jsonenvVerb(ts *testscript.TestScript, args []string) {
	value, err := jsonAt(ts.ReadFile(args[1]), args[2])
	ts.Check(err)
	ts.Setenv(args[0], value)
}

func awaitVerb(ts *testscript.TestScript, args []string) {
	pattern, err := regexp.Compile("(?m)" + args[0])
	ts.Check(err)
	if !poll(func() bool {
		_ = ts.Exec(args[1], args[2:]...) // it may well fail until the time has come
		return pattern.MatchString(ts.ReadFile("stdout"))
	}) {
		ts.Fatalf("the output never matched %s", args[0])
	}
}

func freeaddrVerb(ts *testscript.TestScript, args []string) {
	ts.Setenv(args[0], freeAddress(ts.Value(scriptT{}).(*testing.T)))
}

func sqlVerb(ts *testscript.TestScript, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	address := ts.Getenv("CHASSIS_DATABASE_URL")
	if address == "" {
		ts.Fatalf("sql needs CHASSIS_DATABASE_URL")
	}
	conn, err := pgx.Connect(ctx, address)
	ts.Check(err)
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, strings.Join(args, " ")).ReadAll()
	ts.Check(err)
	out := ts.Stdout()
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(out, "%s\n", bytes.Join(row, []byte("|")))
		}
	}
}

// jsonAt returns the value at a path, as TestScript describes it.
func jsonAt(text, path string) (string, error) {
	var values []any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return "", fmt.Errorf("not only JSON: %w", err)
		}
		values = append(values, value)
	}
	var value any = values
	if len(values) == 1 {
		value = values[0]
	}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		var found bool
		if value, found = jsonStep(value, step); !found {
			return "", fmt.Errorf("there is no %s in the path %s", step, path)
		}
	}
	if bare, ok := value.(string); ok {
		return bare, nil
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

func jsonStep(value any, step string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		if step == "length" {
			return len(value), true
		}
		member, found := value[step]
		return member, found
	case []any:
		if step == "length" {
			return len(value), true
		}
		i, err := strconv.Atoi(step)
		if i < 0 {
			i += len(value)
		}
		if err == nil && i >= 0 && i < len(value) {
			return value[i], true
		}
	}
	return nil, false
}
