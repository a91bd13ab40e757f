package install

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	tableHeader = regexp.MustCompile(`^\s*\[\[?\s*[\w"'-][^,=]*\]\]?\s*(#.*)?\s*$`)
	ownTable    = regexp.MustCompile(`^\s*\[\s*mcp_servers\s*\.\s*["']?chassis["']?\s*[.\]]`)
)

// serverTables keeps the tables under mcp_servers.chassis in Codex's configuration. They are
// found by name and not between markers, because Codex adds tables of its own in between.
func serverTables(path string, lines ...string) edit {
	return edit{path: path, apply: func(text []byte, add bool) ([]byte, string, error) {
		theirs, present, err := splitConfig(text)
		if err != nil {
			return nil, "", err
		}
		if present != nil && !isOurServer(present) {
			if add {
				err = errors.New("it has another mcp_servers.chassis")
			}
			return text, "", err
		}
		wanted, newline := withoutOwnTables(text), newlineOf(text)
		if add {
			if len(wanted) > 0 {
				wanted = append(wanted, newline...)
			}
			wanted = append(wanted, strings.Join(lines, newline)+newline...)
		}
		kept, server, err := splitConfig(wanted)
		switch {
		case err != nil || !reflect.DeepEqual(kept, theirs) || (server != nil) != add:
			return nil, "", errors.New("its mcp_servers are not written as tables such as [mcp_servers.NAME]")
		case reflect.DeepEqual(server, present):
			return text, "", nil
		}
		return wanted, "", nil
	}}
}

// splitConfig parses a configuration, and parts Chassis's server from the rest.
func splitConfig(text []byte) (rest object, server any, err error) {
	rest = object{}
	if err := toml.Unmarshal(text, &rest); err != nil {
		where := ""
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			where = fmt.Sprintf("line %d: ", line)
		}
		return nil, nil, fmt.Errorf("it is not TOML (%s%s)", where, strings.TrimPrefix(err.Error(), "toml: "))
	}
	if servers, ok := rest["mcp_servers"].(object); ok {
		server = servers["chassis"]
		if delete(servers, "chassis"); len(servers) == 0 {
			delete(rest, "mcp_servers")
		}
	}
	return rest, server, nil
}

// withoutOwnTables keeps the comments that follow a table's last key, since they are about what comes next.
func withoutOwnTables(text []byte) []byte {
	var kept, trailing []byte
	inside := false
	for line := range bytes.Lines(text) {
		bare := bytes.TrimSpace(line)
		switch {
		case ownTable.Match(line):
			if !inside && bytes.HasSuffix(kept, []byte("\n")) {
				// The line break before the table came with it.
				kept = bytes.TrimSuffix(kept[:len(kept)-1], []byte("\r"))
			}
			inside, trailing = true, nil
		case !inside || tableHeader.Match(line):
			if inside {
				kept = joinLines(kept, trailing)
			}
			kept, inside, trailing = append(kept, line...), false, nil
		case len(bare) == 0 || bare[0] == '#':
			trailing = append(trailing, line...)
		default:
			trailing = nil
		}
	}
	if len(trailing) > 0 {
		return joinLines(kept, trailing)
	}
	return kept
}

func joinLines(first, second []byte) []byte {
	if len(first) > 0 && !bytes.HasSuffix(first, []byte("\n")) {
		first = append(first, newlineOf(first)...)
	}
	return slices.Concat(first, second)
}
