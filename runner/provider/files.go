package provider

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Chassis is not confined, but a worker can put links and pipes in Out and State.
// So everything there is reached through an os.Root, and opened without blocking.

var (
	errNotRegular = errors.New("it is not a regular file")
	errTooLarge   = errors.New("it is too large")
)

func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errNotRegular
	}
	return file, nil
}

func readSmall(root *os.Root, name string, limit int64) ([]byte, error) {
	file, err := openRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}

// replace puts a private file in place, whole or not at all.
func replace(root *os.Root, name string, data []byte) error {
	temp := name + "." + rand.Text()
	err := root.WriteFile(temp, data, 0o600)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

// nonblockingFS is root.FS for globbing, where a pipe in place of a folder must not block.
type nonblockingFS struct{ root *os.Root }

func (f nonblockingFS) Open(name string) (fs.File, error) {
	return f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// spellings adds each folder's real path where a link leads to it, since CLIs match on either.
func spellings(folders []string) []string {
	var all []string
	for _, folder := range folders {
		all = append(all, folder, realPath(folder))
	}
	return slices.Compact(all)
}
