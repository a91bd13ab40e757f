package provider

import (
	"os/exec"

	"chassis/programs"
)

// InstallAdvice is a sentence with the command that installs an agent CLI, and npm first if that is missing too.
func InstallAdvice(name string) string {
	for _, c := range clis() {
		if c.name != name {
			continue
		}
		command := "npm install -g " + c.pkg
		if _, err := exec.LookPath("npm"); err != nil {
			command = programs.Command(programs.Npm) + " && " + command
		}
		return "Install it with: " + command
	}
	return "Install it."
}
