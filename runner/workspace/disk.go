package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"chassis/domain"
)

// CheckDisk refuses with Unavailable when the file system of dir, which need
// not exist yet, has fewer than minFree bytes free.
func CheckDisk(dir string, minFree int64) error {
	for !exists(dir) && filepath.Dir(dir) != dir {
		dir = filepath.Dir(dir)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return fmt.Errorf("measure the free space at %s: %w", dir, err)
	}
	if free := int64(disk.Bavail * uint64(disk.Bsize)); free < minFree {
		return domain.Refuse(domain.Unavailable, "Only %s is free at %q, and work needs %s.", size(free), dir, size(minFree)).
			Then("Free some space, or move CHASSIS_HOME to a larger disk.")
	}
	return nil
}

// Remove deletes a folder, read-only parts included, and never follows a
// symlink. For a checkout it also deletes the record kept beside it.
func Remove(dir string) error {
	if dir == "" {
		return nil
	}
	dir = filepath.Clean(dir)
	return errors.Join(removeAll(dir), removeAll(dir+recordSuffix))
}

func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlockFolders(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// unlockFolders gives the owner full access to name and the folders below it.
// What it cannot do shows when the removal fails.
func unlockFolders(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer folder.Close()
	children, _ := fs.ReadDir(folder.FS(), ".")
	for _, child := range children {
		if child.IsDir() {
			unlockFolders(folder, child.Name())
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// replaceFile writes content in the scratch folder and renames it to path.
func replaceFile(scratch, path string, content []byte) error {
	file, err := os.CreateTemp(scratch, "tmp-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
