package action

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"chassis/domain"
	"chassis/runner/workspace"
)

// maxListBytes keeps a list within the 128 KiB that Linux allows one environment variable.
const maxListBytes = 120 << 10

type structureResult struct {
	domain.Verdict
	Files int `json:"files"`
	// Delegated counts the files that were left to the configured command.
	Delegated int `json:"delegated"`
	Symbols   int `json:"symbols"`
}

func checkStructure(ctx context.Context, request Request) (any, error) {
	paths, pathsErr := required[texts](request, "paths", textsKind)
	symbols, symbolsErr := argument[texts](request, "symbols", textsKind)
	if err := cmp.Or(pathsErr, symbolsErr); err != nil {
		return nil, err
	}
	missing := []string(*cmp.Or(symbols, &texts{}))
	if slices.ContainsFunc(missing, func(symbol string) bool {
		return strings.TrimSpace(symbol) == "" || strings.ContainsAny(symbol, "\n\x00")
	}) {
		return nil, domain.Refuse(domain.Invalid, "with.symbols holds a name that is blank or not one line.").Then("Give one name in each entry.")
	}
	var found domain.Problems
	files, err := matchEach(ctx, request, paths, &found)
	if err != nil {
		return nil, err
	}
	result := structureResult{Files: len(files), Symbols: len(missing)}

	var native []workspace.File
	var others []string
	for _, file := range files {
		switch language, known := languages[path.Ext(file.Path)]; {
		case !known:
			others = append(others, file.Path)
		case file.Size > language.maxBytes:
			found.Add("%q is too large to parse: the limit is %d MiB.", file.Path, language.maxBytes>>20)
		default:
			native = append(native, file)
		}
	}
	err = request.Repo.ReadFiles(ctx, native, maxSourceBytes, func(file workspace.File, content []byte) error {
		declared, err := languages[path.Ext(file.Path)].parse(content)
		if err != nil {
			found.Add("%q does not parse: %v.", file.Path, err)
		}
		missing = slices.DeleteFunc(missing, func(symbol string) bool { return declared[symbol] })
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	if result.Delegated = len(others); len(others) > 0 {
		if err := delegate(ctx, request, others, missing, &found); err != nil {
			return nil, err
		}
		missing = nil
	}
	for _, symbol := range missing {
		found.Add("No matched Go file declares %q.", symbol)
	}
	result.Verdict = found.Verdict()
	return result, nil
}

// matchEach returns the regular files that match, and reports each pattern that matches none.
func matchEach(ctx context.Context, request Request, patterns []string, found *domain.Problems) ([]workspace.File, error) {
	files, err := request.Repo.Files(ctx, request.Commit)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file workspace.File) bool { return !file.Regular() })
	if len(patterns) == 0 {
		found.Add("with.paths is empty, so no file was checked.")
	}
	for _, pattern := range patterns {
		matched, err := workspace.Select(files, pattern)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(matched) == 0 {
			found.Add("No file matches %q.", pattern)
		}
	}
	return workspace.Select(files, patterns...)
}

// delegate has the configured command check the files, and look for the symbols in them.
func delegate(ctx context.Context, request Request, files, symbols []string, found *domain.Problems) error {
	if strings.TrimSpace(request.StructureCommand) == "" || request.Command == nil {
		found.Add("%s cannot be checked, starting with %q: Chassis parses only Go, JSON and YAML, and no structure command is configured.",
			domain.Plural(len(files), "file"), files[0])
		return nil
	}
	if i := slices.IndexFunc(files, func(name string) bool { return strings.Contains(name, "\n") }); i >= 0 {
		found.Add("%q cannot be given to the structure command, because its name holds a line break.", files[i])
		return nil
	}
	fileList, symbolList := strings.Join(files, "\n"), strings.Join(symbols, "\n")
	if max(len(fileList), len(symbolList)) > maxListBytes {
		return domain.Refuse(domain.TooLarge, "The names for the structure command take more than %d KiB.", maxListBytes>>10).
			Then("Narrow with.paths, or divide them among several stages.")
	}
	exit, output, err := request.Command(ctx, request.StructureCommand, []string{"CHASSIS_FILES=" + fileList, "CHASSIS_SYMBOLS=" + symbolList})
	if err != nil {
		return err
	}
	if exit < 0 || exit > 125 {
		return domain.Refuse(domain.Unavailable, "The structure command could not run (exit status %d): %s.",
			exit, domain.OneLine(domain.Clip(strings.TrimSpace(string(output)), maxComplaint))).
			Then("Install the program, or correct the command in .chassis/config.yaml.")
	}
	if exit == 0 {
		return nil
	}
	found.Add("The structure command failed with exit status %d.", exit)
	for line := range strings.Lines(string(output)) {
		if line = strings.TrimSpace(line); line != "" {
			found.Add("%s", line)
		}
	}
	return nil
}

// maxComplaint is how much of a command's output an error quotes.
const maxComplaint = 2000
