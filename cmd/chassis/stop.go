package main

import (
	"github.com/spf13/cobra"

	"chassis/domain"
)

func (a *app) stopCommand() *cobra.Command {
	var cancel bool
	cmd := command("stop", "Stop everything: no work starts in any run, open or new", func(cmd *cobra.Command, _ []string) error {
		by, err := a.connectAs(cmd.Context(), domain.Member)
		if err != nil {
			return err
		}
		underWay := "Work under way finishes."
		if cancel {
			underWay = "Every open run is cancelled."
		}
		return a.did(a.runs.StopEverything(cmd.Context(), by, cancel), "Stopped. %s Nothing starts until chassis switch on work.", underWay)
	})
	cmd.Flags().BoolVar(&cancel, "cancel", false, "also cancel every open run, which ends the work under way")
	return cmd
}
