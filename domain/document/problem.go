package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"chassis/domain"
)

const maxProblems = 200

// Problem is one thing wrong with a file. Line and Column count from 1.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// Then sets the remedy.
func (p *Problem) Then(format string, args ...any) {
	p.Remedy = domain.OneLine(fmt.Sprintf(format, args...))
}

func (p Problem) String() string {
	return fmt.Sprintf("%s:%d:%d: %s %s", domain.OneLine(p.File), p.Line, p.Column, p.Message, p.Remedy)
}

// Problems is everything wrong with a file and those that it names, in file order.
type Problems []Problem

// Error gives one line to each problem.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Reader reads nodes and collects the problems that it meets, so that one pass
// finds them all. Its methods take a nil node as one that is absent.
type Reader struct {
	files    []string
	problems []*Problem
}

// Problem records a problem at a node. Call Then on the result.
func (r *Reader) Problem(at *Node, format string, args ...any) *Problem {
	problem := &Problem{
		File: at.File, Line: max(1, at.Line), Column: max(1, at.Column),
		Message: domain.OneLine(fmt.Sprintf(format, args...)),
	}
	// A node that could not be read has its problem already.
	if at.Kind != Broken {
		r.problems = append(r.problems, problem)
	}
	return problem
}

// Refuse records a refusal as a problem at a node.
func (r *Reader) Refuse(at *Node, refusal *domain.Refusal) {
	if refusal != nil {
		r.Problem(at, "%s", refusal.Reason).Then("%s", refusal.Remedy)
	}
}

// Err returns nil or Problems.
func (r *Reader) Err() error {
	var all Problems
	seen := map[Problem]bool{}
	for _, problem := range r.problems {
		if !seen[*problem] {
			seen[*problem], all = true, append(all, *problem)
		}
	}
	if all == nil {
		return nil
	}
	rank := func(file string) uint { return uint(slices.Index(r.files, file)) }
	slices.SortStableFunc(all, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(rank(a.File), rank(b.File)), cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	if extra := len(all) - maxProblems; extra > 1 {
		all = all[:maxProblems+1]
		all[maxProblems].Message = fmt.Sprintf("There are %d more problems from here on.", extra)
		all[maxProblems].Remedy = "Correct those above, and check again."
	}
	return all
}
