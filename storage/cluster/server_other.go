//go:build !linux

package cluster

import "syscall"

func processAttributes(account *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: account}
}

// reach returns the path by which the server finds something in the folder. Under
// root, the server's account must be able to pass through the folders above.
func (s *server) reach(name string) string { return s.folder.path(name) }
