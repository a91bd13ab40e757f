package turn

import "os"

// InPlace reports whether the locked file still has its name. Once it has not, the lock keeps nobody out.
func (l *Lock) InPlace() bool {
	held, heldErr := l.file.Stat()
	named, namedErr := os.Stat(l.file.Name())
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}
