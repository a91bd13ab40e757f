//go:build !linux

package sandbox

import "errors"

func newLandlock() (*Sandbox, error) { return nil, errors.New("only Linux has Landlock") }
