package main

import (
	"fmt"
	"strings"
)

const (
	gatesInRun = 49
	// A gate writes three entries, and a row of gates has a checkpoint every 256. So each lap pays for one.
	gatesInLap = 86
)

const preamble = "inputs: {size: {default: 1000}}\nterminals: {finished: success}\nstages:\n"

var profiles = map[string]string{
	"gates":    preamble + gates(gatesInRun, "passed: finished"),
	"question": preamble + question("gate_1") + gates(1, "passed: finished"),
	"young":    preamble + question("gate_1") + gates(gatesInLap, "passed: {to: ask, max: 1}"),
	"middling": laps(78),
	"old":      laps(388),
}

// gates is a row of pure gates, each of which evaluates a condition. last holds the last one's routes.
func gates(n int, last string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		next := fmt.Sprint("passed: gate_", i+1)
		if i == n {
			next = last
		}
		fmt.Fprintf(&text, "  - {id: gate_%d, require: [inputs.size > %d], next: {%s, failed: elevated}}\n", i, i, next)
	}
	return text.String()
}

func question(onward string) string {
	return fmt.Sprintf("  - {id: ask, fork: {question: 'Go on?', options: [go, end]}, next: {go: %s, end: finished}}\n", onward)
}

// laps goes round its gates n times and asks. Each "go" gives one more lap.
func laps(n int) string {
	last := fmt.Sprintf("passed: {to: gate_1, max: %d}, exhausted: ask", n-1)
	return preamble + gates(gatesInLap, last) + question("{to: gate_1, max: 100}")
}
