package main

import (
	"strings"
	"testing"

	"chassis/domain/runlog"
	"chassis/runner/workspace/gittest"
)

// refusals maps each item to the reasons for which its results were refused.
func (n night) refusals(run string) map[string]string {
	said := map[string]string{}
	for _, e := range n.entries(run, runlog.ResultRefused) {
		said[e.Item] += strings.Join(runlog.Sentences(e.Reasons), " ")
	}
	return said
}

func TestBoundsHold(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ does, refusal string }{
		"out":       {`mv src/file docs/moved`, "docs/moved is outside the bounds"},
		"in":        {`mv docs/page src/page`, "docs/page is outside the bounds"},
		"mode":      {`chmod +x docs/page`, "docs/page is outside the bounds"},
		"link":      {`ln -s ../docs/page src/link`, "src/link is a symlink"},
		"through":   {`ln -s ../docs src/way; echo x > src/way/page; rm src/way`, "docs/page is outside the bounds"},
		"submodule": {`git init -q src/sub; git -C src/sub -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x`, "src/sub is a submodule"},
		"newline":   {"echo x > 'docs/a\nsrc'", `docs/a\nsrc is outside the bounds`},
		"hidden":    {`echo x > docs/page; git update-index --assume-unchanged docs/page`, "docs/page is outside the bounds"},
		"agents":    {`echo x > src/AGENTS.md`, "src/AGENTS.md is protected"},
		"config":    {`echo "#" >> .chassis/config.yaml`, ".chassis/config.yaml is protected"},
		"ci":        {`mkdir -p .github/workflows; echo x > .github/workflows/ci.yml`, ".github/workflows/ci.yml is protected"},
		"declared":  {`echo x > src/locked`, "src/locked is protected"},
		"odd":       {`echo x > 'src/-rf $(x) *é'; ln -s file src/near; chmod +x src/file`, ""},
	}
	script, names := `echo "$CHASSIS_ATTEMPT" > "src/$KEY.txt"; [ "$CHASSIS_ATTEMPT" = 1 ] && case $KEY in`+"\n", []string{}
	for name, c := range cases {
		script, names = script+"("+name+") "+c.does+";;\n", append(names, name)
	}
	n := newNight(t, "protected: [src/locked]", gittest.Files{
		"worker.sh": script + "esac; finish", "docs/page": "page\n",
		".chassis/profiles/list.yaml": strings.Replace(manyWorkers, `["src/**"]`, `["src/**", ".c*/**", ".g*/**"]`, 1),
	})
	run := n.summary(0, "run", "list", "--id", "r", "--input", "keys="+strings.Join(names, ","))

	said := n.refusals("r")
	for name, c := range cases {
		n.holds("the refusal of "+name, said[name], c.refusal)
	}
	n.same("dispatches, of which only the refused are repeated", run.Dispatches, 2*len(cases)-1)
	n.same("changes outside src", n.repo.Git("diff", "--name-only", "main", "chassis/r", "--", ":!src"), "")
	n.same("the part of a refused change that was in bounds", n.repo.Git("show", "chassis/r:src/out.txt"), "2")
	n.holds("the branch", n.repo.Git("ls-tree", "-rz", "chassis/r"), "src/-rf $(x) *é", "120000", "100755")
	kept := ""
	for _, report := range n.reports("r") {
		kept += n.evidence(report.Diff)
		n.holds("a bundle", n.evidence(report.Bundle), string(report.Commit))
	}
	n.holds("the evidence", kept, "docs/moved", "src/AGENTS.md")
	n.run(0, "verify", "r")
	n.tidy()
}

func TestBadOutputIsHandledOrRefused(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ does, refusal string }{
		"flood":  {`yes 'a line of output, and not a short one at that' | head -c 5000000`, ""},
		"line":   {`head -c 20000000 /dev/zero | tr '\0' x`, ""},
		"bytes":  {`printf 'nul\000 bad\377 \033[2J\n'; printf '\000\377' > notes.txt`, ""},
		"link":   {`rm notes.txt; ln -s "$CHASSIS_TASK" notes.txt`, "is a symlink"},
		"pipe":   {`rm notes.txt; mkfifo notes.txt`, "is a folder, pipe or device"},
		"large":  {`head -c 4194305 /dev/zero > notes.txt`, "is larger than"},
		"values": {`(echo '['; yes '{},' | head -n 50001; echo '0]') > notes.txt`, "JSON keys, values and brackets"},
		"absent": {`rm notes.txt`, "is missing"},
		"result": {`rm result.json; mkfifo result.json`, "result.json cannot be used"},
		"nul":    {`printf '{"outcome": "do\000ne\377"}' > result.json`, "result.json cannot be used"},
	}
	script, names := `finish; cd "$CHASSIS_OUT"; echo notes > notes.txt; [ "$CHASSIS_ATTEMPT" = 1 ] || exit 0; case $KEY in`+"\n", []string{}
	for name, c := range cases {
		script, names = script+"("+name+") "+c.does+";;\n", append(names, name)
	}
	n := newNight(t, "", gittest.Files{
		"worker.sh":                   script + "esac",
		".chassis/profiles/list.yaml": strings.Replace(manyWorkers, "    env:", "    artifacts: {notes: notes.txt}\n    env:", 1),
	})
	printed := n.run(0, "run", "list", "--id", "r", "--input", "keys="+strings.Join(names, ","))
	n.same("raw bytes in the terminal", strings.ContainsAny(printed, "\x00\x1b"), false)

	said := n.refusals("r")
	for name, c := range cases {
		n.holds("the refusal of "+name, said[name], c.refusal)
		n.same(name+" was refused", said[name] != "", c.refusal != "")
	}
	transcripts := map[string]string{}
	for _, e := range n.entries("r", runlog.WorkFinished) {
		if output := e.Event.Report.Output; output != "" {
			transcripts[e.Item] = n.evidence(output)
		}
	}
	n.holds("the flood's transcript", transcripts["flood"], "bytes cut")
	n.holds("the transcript of odd bytes", transcripts["bytes"], "nul", "bad")
	n.same("the transcripts are bounded", len(transcripts["flood"]) < 2<<20 && len(transcripts["line"]) < 32<<10, true)
	n.run(0, "verify", "r")
}
