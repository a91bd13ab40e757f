package cluster

import (
	"fmt"
	"syscall"
)

// processAttributes has the server shut down if its keeper is killed.
func processAttributes(account *syscall.Credential) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: account, Pdeathsig: fastShutdown}
}

// reach returns the path by which the server finds something in the folder. An
// account other than ours may be unable to pass through the folders above, so it
// starts from the descriptor that it inherited. That needs no namespace and no
// change to anyone's permissions.
func (s *server) reach(name string) string {
	if s.account == nil {
		return s.folder.path(name)
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", inheritedFD, name)
}
