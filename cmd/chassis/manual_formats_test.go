package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"chassis/domain/config"
	"chassis/domain/contract"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/rehearsal"
	"chassis/domain/tasklist"
	"chassis/runner/catalog"
)

// checkYAML tells a block's format by its shape. The configuration's parser gets the rest, and refuses what it does not know.
func checkYAML(text string) (err error) {
	switch {
	case strings.HasPrefix(text, "# rehearses "):
		err = checkRehearsal(strings.Fields(text)[2], text)
	case strings.Contains(text, "\nstages:"):
		_, err = profile.Parse(profile.Source{Name: "example", Main: text})
	case strings.HasPrefix(text, "- ") && strings.Contains(text, "task_id:"):
		_, err = tasklist.Read("example", []byte(text), nil)
	case strings.HasPrefix(text, "- "):
		_, err = profile.Parse(profile.Source{Name: "example", Main: profileAround(text)})
	default:
		_, err = config.Parse("example", []byte(text))
	}
	return err
}

func checkRehearsal(name, text string) error {
	repository := catalog.Dir(projectRoot + "/docs") // which has no profile or configuration of its own
	defaults, _, err := catalog.Config(repository)
	if err != nil {
		return err
	}
	loaded, err := catalog.Named(name, repository)
	if err != nil {
		return err
	}
	script, err := rehearsal.ParseScript("example", []byte(text), loaded.Profile, defaults)
	if err != nil {
		return err
	}
	report, err := rehearsal.Play(loaded.Source, script)
	if err == nil && !report.OK {
		return fmt.Errorf("the rehearsal does not go as it expects: %+v", report.Scenarios)
	}
	return err
}

var (
	stageID      = regexp.MustCompile(`\bid: (\w+)`)
	earlierStage = regexp.MustCompile(`(?:stages\.|retry: )(\w+)`)
	nextMap      = regexp.MustCompile(`next: .*`)
	nextTarget   = regexp.MustCompile(`: (\w+)`)
)

// profileAround makes a profile of some stages. What they read or retry becomes an earlier stage, and where they lead a terminal.
func profileAround(stages string) string {
	named := []string{"elevated"}
	newNames := func(pattern *regexp.Regexp, text string) (names []string) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(named, match[1]) {
				named, names = append(named, match[1]), append(names, match[1])
			}
		}
		return names
	}
	own := newNames(stageID, stages)
	order := append(newNames(earlierStage, stages), own...)
	whole := "version: 1\nname: example\nterminals:\n"
	for _, name := range newNames(nextTarget, strings.Join(nextMap.FindAllString(stages, -1), "\n")) {
		whole += "  " + name + ": success\n"
	}
	whole += "stages:\n"
	for i := range len(order) - max(1, len(own)) {
		whole += fmt.Sprintf("- {id: %s, agent: {prompt: Work.}, next: {done: %s}}\n", order[i], order[i+1])
	}
	return whole + stages
}

func checkJSON(text string) error {
	_, err := expr.DecodeJSON([]byte(text))
	return err
}

func checkContract(text string) error {
	_, err := contract.ParseIssue("example", []byte(text))
	return err
}

var npmInstall = regexp.MustCompile(`npm install -g (\S+)`)

// checkDockerfile wants a RUN whose script parses, and installs only a CLI that the tests drive.
func checkDockerfile(text string) error {
	script, ok := strings.CutPrefix(text, "RUN ")
	if !ok {
		return errors.New("only a RUN instruction can be checked")
	}
	tested, err := os.ReadFile(projectRoot + "/scripts/agents/package.json")
	for _, match := range npmInstall.FindAllStringSubmatch(script, -1) {
		if !strings.Contains(string(tested), `"`+match[1]+`"`) {
			err = errors.Join(err, fmt.Errorf("%s is not among the tested agent CLIs", match[1]))
		}
	}
	return errors.Join(err, checkShell(script))
}

func checkNginx(text string) error {
	if !strings.Contains(text, "proxy_pass http://"+defaultListen+";") {
		return errors.New("it does not pass requests to " + defaultListen)
	}
	return nil
}
