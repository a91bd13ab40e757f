package reducer

import (
	"encoding/json"
	"fmt"

	"chassis/domain"
	"chassis/domain/config"
	"chassis/domain/expr"
	"chassis/domain/profile"
	"chassis/domain/runlog"
)

// Definition is what was frozen into a run at its start.
type Definition struct {
	Profile *profile.Profile
	Config  *config.Config
	Inputs  map[string]any

	configValue map[string]any
}

// Define puts a definition together.
func Define(p *profile.Profile, c *config.Config, inputs map[string]any) *Definition {
	return &Definition{Profile: p, Config: c, Inputs: inputs, configValue: c.Value()}
}

// Thaw reads a run's definition back from the evidence that its start names.
func Thaw(start runlog.Start, content func(domain.Digest) ([]byte, error)) (*Definition, error) {
	var parts [3][]byte
	for i, digest := range []domain.Digest{start.Source, start.Config, start.Inputs} {
		var err error
		if parts[i], err = content(digest); err != nil {
			return nil, err
		}
	}
	var source profile.Source
	if err := json.Unmarshal(parts[0], &source); err != nil {
		return nil, fmt.Errorf("read the frozen profile: %w", err)
	}
	p, err := profile.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("read the frozen profile: %w", err)
	}
	c, err := config.Parse(config.Path, parts[1])
	if err != nil {
		return nil, fmt.Errorf("read the frozen configuration: %w", err)
	}
	value, err := expr.DecodeJSON(parts[2])
	if err != nil {
		return nil, fmt.Errorf("read the frozen inputs: %w", err)
	}
	inputs, _ := value.(map[string]any)
	return Define(p, c, inputs), nil
}
