package clone

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// blank is a data folder as initdb left it, before any server ran on it. Copying one takes a fraction
// of initdb's time. Its file has no name, so nothing can change it, and it goes with this process.
type blank struct {
	file *os.File
	size int64
	// password is the superuser's. A clone replaces it before anything else connects.
	password string
}

// blankKind is all that decides what initdb makes.
type blankKind struct {
	bin, superuser, sandbox string
	major                   int
}

// maxBlanks bounds the disk that they take, which is about 40 MB each.
const maxBlanks = 4

var blanks struct {
	sync.Mutex
	kept map[blankKind]blank
}

func keptBlank(kind blankKind) (blank, bool) {
	blanks.Lock()
	defer blanks.Unlock()
	b, found := blanks.kept[kind]
	return b, found
}

// keepBlank saves the data folder for later clones, in a file that it makes in private.
func keepBlank(kind blankKind, data, password, private string) error {
	blanks.Lock()
	defer blanks.Unlock()
	if _, found := blanks.kept[kind]; found || len(blanks.kept) == maxBlanks {
		return nil
	}
	file, err := os.CreateTemp(private, "blank-")
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	err = errors.Join(os.Remove(file.Name()), archive.AddFS(os.DirFS(data)), archive.Close())
	size, sizeErr := file.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, sizeErr); err != nil {
		return errors.Join(err, file.Close())
	}
	if blanks.kept == nil {
		blanks.kept = map[blankKind]blank{}
	}
	blanks.kept[kind] = blank{file, size, password}
	return nil
}

// unpack makes the data folder. Unless account is zero, that user and group own it.
func (b blank) unpack(data string, account int) error {
	if err := os.Mkdir(data, 0o700); err != nil {
		return err
	}
	archive, buffer := tar.NewReader(io.NewSectionReader(b.file, 0, b.size)), make([]byte, 256<<10)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return giveTo(account, data)
		case err != nil:
			return err
		}
		path := filepath.Join(data, header.Name)
		if header.Typeflag == tar.TypeDir {
			err = os.Mkdir(path, 0o700)
		} else {
			err = writeFile(path, archive, buffer)
		}
		if err := errors.Join(err, giveTo(account, path)); err != nil {
			return err
		}
	}
}

func writeFile(path string, content io.Reader, buffer []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// Without its ReadFrom, the file is written through the buffer.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
	return errors.Join(err, file.Close())
}
