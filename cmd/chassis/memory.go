package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit has garbage collected early during a burst of large results. Memory in use may still pass it.
const softMemoryLimit = 128 << 20

func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}

// collectSeldom is for a replay, which keeps little and would otherwise collect garbage every few hundred entries.
func collectSeldom() {
	limitMemory()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}
