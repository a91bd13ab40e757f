package doctor

import (
	"os"
	"os/exec"
	"runtime"

	"chassis/programs"
	"chassis/runner/sandbox"
	"chassis/storage/cluster"
)

// Missing lists the programs that every run needs and this machine lacks.
// PostgreSQL counts only if this machine is to run a server.
func Missing(postgres bool) []programs.Program {
	var missing []programs.Program
	if _, err := exec.LookPath("git"); err != nil {
		missing = append(missing, programs.Git)
	}
	if postgres {
		if server, lacking := cluster.Missing(); lacking {
			missing = append(missing, server)
		}
	}
	if needsBubblewrap() {
		missing = append(missing, programs.Bubblewrap)
	}
	return missing
}

// needsBubblewrap is false where Landlock stands in for it, and where installing it would not help.
func needsBubblewrap() bool {
	setting := os.Getenv("CHASSIS_SANDBOX")
	if _, err := exec.LookPath("bwrap"); err == nil || runtime.GOOS != "linux" || setting != "" && setting != "bubblewrap" {
		return false
	}
	_, err := sandbox.Detect(setting)
	return err != nil
}
