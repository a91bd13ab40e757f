package cluster

import (
	"os"
	"path/filepath"
)

// Running returns the address of a home's server, if it has a socket. Unlike Join, it starts nothing.
func Running(home string) (string, error) {
	path, err := filepath.EvalSymlinks(Folder(home))
	if err != nil {
		return "", err
	}
	f := folder(path)
	if _, err := os.Stat(f.path(socketFolder, socketName)); err != nil {
		return "", err
	}
	return f.url()
}
