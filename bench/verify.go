package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"chassis/runner"
	"chassis/runner/archive"
)

const verifyRounds = 3

// measureVerify times the whole command, from the start of its process.
func measureVerify(ctx context.Context, r *rig) error {
	logs, err := r.longLogs(ctx)
	if err != nil {
		return err
	}
	runs := []runner.Run{logs.middling, logs.old}
	var stored, archived []string
	for _, run := range runs {
		file, err := os.Create(filepath.Join(r.dir, run.State.Run+".tar.gz"))
		if err != nil {
			return err
		}
		if err := errors.Join(archive.Export(ctx, logs.db, run.State.Run, file), file.Close()); err != nil {
			return err
		}
		stored, archived = append(stored, run.State.Run), append(archived, file.Name())
	}
	for _, c := range []struct {
		what  string
		names []string
	}{{"a stored run", stored}, {"an archive", archived}} {
		var rates, peaks [2][]float64
		for range verifyRounds {
			for i, run := range runs {
				took, peak, err := r.verify(ctx, c.names[i], run)
				if err != nil {
					return err
				}
				rates[i], peaks[i] = append(rates[i], float64(run.State.Seq)/took.Seconds()), append(peaks[i], peak)
			}
		}
		r.atLeast("Entries that chassis verify checks, of "+c.what, median(rates[1]), 50_000, perSecond)
		r.atMost("  peak memory, against that for a fifth of the log", median(peaks[1])/median(peaks[0]), 1.2, times)
		note("%.0f MB for %d entries; %.0f MB for %d", median(peaks[1]), runs[1].State.Seq, median(peaks[0]), runs[0].State.Seq)
	}
	return nil
}

func (r *rig) verify(ctx context.Context, name string, run runner.Run) (took time.Duration, peak float64, err error) {
	cmd, err := r.command(ctx, r.logs.address, "verify", "--json", name)
	if err != nil {
		return 0, 0, err
	}
	var output bytes.Buffer
	cmd.Stdout = &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	// The peak that wait reports would include this process's, so it is read while the child lives.
	watched := make(chan float64)
	go func() {
		var last float64
		for now, err := peakMemory(cmd.Process); err == nil; now, err = peakMemory(cmd.Process) {
			last = now
			time.Sleep(10 * time.Millisecond)
		}
		watched <- last
	}()
	err = cmd.Wait()
	took, peak = time.Since(began), <-watched
	var verdict archive.Verdict
	if err == nil {
		err = json.Unmarshal(output.Bytes(), &verdict)
	}
	if err != nil || !verdict.OK || verdict.Entries != run.State.Seq || verdict.Head != run.State.Head {
		return 0, 0, errors.Join(err, fmt.Errorf("chassis verify %s said %s%s", name, &output, cmd.Stderr))
	}
	if peak == 0 {
		return 0, 0, errors.New("this system does not tell a process's peak memory")
	}
	return took, peak, nil
}
