package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"chassis/domain"
)

const openFolder = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// ReadOutput reads a file that a worker left under dir, and never blocks. The
// refusal's code says what was wrong: NotFound when it is missing, Forbidden
// for a symlink anywhere on the path (dir's last part included), Invalid for a
// folder, pipe, device or unreadable file, and TooLarge over limit bytes.
func ReadOutput(dir, relative string, limit int64) ([]byte, error) {
	file, stamp, err := openRegular(dir, relative)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if stamp.Size > limit {
		return nil, tooLarge(relative, limit)
	}
	content := make([]byte, stamp.Size)
	n, err := io.ReadFull(file, content)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("read %q: %w", relative, err)
	}
	return content[:n], nil
}

func tooLarge(name string, limit int64) error {
	return domain.Refuse(domain.TooLarge, "%q is larger than %s.", name, size(limit)).Then("Make it smaller.")
}

// localPath cleans a path that must stay below the folder it starts from.
func localPath(relative string) (string, error) {
	if !filepath.IsLocal(relative) || strings.ContainsRune(relative, 0) {
		return "", domain.Refuse(domain.Invalid, "%q is not a path inside the folder.", relative).Then("Give a relative path without \"..\".")
	}
	return path.Clean(relative), nil
}

// inParent calls use with the open folder that holds the path and the path's
// last part, having followed no symlink. os.Root would follow those that stay inside.
func inParent(dir, relative string, use func(folder int, name string) error) error {
	relative, err := localPath(relative)
	if err != nil {
		return err
	}
	folder, name := unix.AT_FDCWD, filepath.Clean(dir)
	for part := range strings.SplitSeq(relative, "/") {
		next, err := unix.Openat(folder, name, openFolder, 0)
		if err != nil {
			if stamp, statErr := stampAt(folder, name); statErr == nil && stamp.isSymlink() {
				err = unix.ELOOP
			}
			return explainPath(relative, err)
		}
		defer unix.Close(next)
		folder, name = next, part
	}
	return explainPath(relative, use(folder, name))
}

func explainPath(relative string, err error) error {
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return domain.Refuse(domain.NotFound, "%q is missing.", relative).Then("Write that file.")
	case errors.Is(err, unix.ELOOP):
		return domain.Refuse(domain.Forbidden, "%q is a symlink, or lies behind one.", relative).Then("Write a regular file there.")
	case errors.Is(err, os.ErrPermission), errors.Is(err, unix.ENAMETOOLONG):
		return domain.Refuse(domain.Invalid, "%q cannot be read: %v.", relative, err).Then("Make it readable, or remove it.")
	default:
		return err
	}
}

func stampOf(dir, relative string) (found stamp, err error) {
	err = inParent(dir, relative, func(folder int, name string) error {
		found, err = stampAt(folder, name)
		return err
	})
	return found, err
}

func readLink(dir, relative string) (target string, err error) {
	err = inParent(dir, relative, func(folder int, name string) error {
		buffer := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(folder, name, buffer)
		target = string(buffer[:max(n, 0)])
		return err
	})
	return target, err
}

// openRegular opens a regular file, and refuses anything else as ReadOutput does.
func openRegular(dir, relative string) (file *os.File, found stamp, err error) {
	irregular := domain.Refuse(domain.Invalid, "%q is a folder, pipe or device.", relative).Then("Write a regular file there.")
	err = inParent(dir, relative, func(folder int, name string) error {
		// Look first: merely opening a device can have an effect.
		before, err := stampAt(folder, name)
		if err != nil {
			return err
		}
		if !before.isFile() && !before.isSymlink() {
			return irregular
		}
		fd, err := unix.Openat(folder, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil || !newStamp(&stat).isFile() {
			_ = unix.Close(fd)
			return irregular
		}
		file, found = os.NewFile(uintptr(fd), relative), newStamp(&stat)
		return nil
	})
	return file, found, err
}
