// Command dist builds the archives of a release. The same commit and the same Go give the same bytes.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const native = runtime.GOOS + "/" + runtime.GOARCH

var everyTarget = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

// release is what is known of the commit that is built.
type release struct {
	version, commit string
	date            time.Time
}

func main() {
	out := flag.String("out", "dist", "the `folder` for the archives")
	version := flag.String("version", "", "the `version` (default the commit's tag, or a pseudo-version)")
	flag.Parse()
	if err := run(*out, *version, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(out, version string, targets []string) error {
	if len(targets) == 0 {
		targets = everyTarget
	}
	for i, target := range targets {
		if target == "native" {
			targets[i] = native
		} else if !slices.Contains(everyTarget, target) {
			return fmt.Errorf("%s is no target: use native, or any of %s", target, strings.Join(everyTarget, ", "))
		}
	}
	r, err := describe(version)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "chassis-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	shared, err := r.sharedFiles(work)
	if err = errors.Join(err, os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	// Earlier archives would stand beside checksums that do not cover them.
	earlier, _ := filepath.Glob(filepath.Join(out, "chassis_*.tar.gz"))
	for _, file := range earlier {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	var sums bytes.Buffer
	for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
		name := "chassis_" + r.version + "_" + strings.ReplaceAll(target, "/", "_")
		archive, err := r.archive(work, name, target, maps.Clone(shared))
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name+".tar.gz"), archive, 0o644)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name+".tar.gz"))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func output(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return string(out), nil
}

func describe(version string) (release, error) {
	head, headErr := output(nil, "git", "log", "-1", "--no-show-signature", "--format=%H %ct")
	tags, tagsErr := output(nil, "git", "tag", "--points-at", "HEAD", "--list", "--sort=-version:refname", "v[0-9]*")
	changes, changesErr := output(nil, "git", "status", "--porcelain")
	commit, stamp, _ := strings.Cut(strings.TrimSpace(head), " ")
	seconds, stampErr := strconv.ParseInt(stamp, 10, 64)
	if err := errors.Join(headErr, tagsErr, changesErr, stampErr); err != nil {
		return release{}, fmt.Errorf("a release is built in a git checkout: %w", err)
	}
	r := release{version, commit, time.Unix(seconds, 0).UTC()}
	if version != "" {
		return r, nil
	}
	if r.version, _, _ = strings.Cut(tags, "\n"); r.version == "" {
		r.version = "v0.0.0-" + r.date.Format("20060102150405") + "-" + commit[:12]
	}
	if changes != "" {
		r.version += "+dirty"
	}
	return r, nil
}

// build returns the path of a target's binary. It sets all that would otherwise come from the builder's settings.
func (r release) build(work, target string) (string, error) {
	system, processor, _ := strings.Cut(target, "/")
	binary := filepath.Join(work, system+"-"+processor)
	env := []string{"GOOS=" + system, "GOARCH=" + processor, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false"}
	stamps := fmt.Sprintf("-s -w -X chassis/runner/release.version=%s -X chassis/runner/release.commit=%s", r.version, r.commit)
	_, err := output(env, "go", "build", "-ldflags", stamps, "-o", binary, "./cmd/chassis")
	return binary, err
}

// sharedFiles returns what every archive holds: the manual, and the completions, which this machine's build prints.
func (r release) sharedFiles(work string) (map[string][]byte, error) {
	chassis, err := r.build(work, native)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for shell, name := range map[string]string{"bash": "chassis.bash", "zsh": "_chassis", "fish": "chassis.fish"} {
		script, err := output(nil, chassis, "completion", shell)
		if err != nil {
			return nil, err
		}
		files["completions/"+name] = []byte(script)
	}
	return files, addTracked(files, "README.md", "LICENSE", "docs", "examples")
}

// addTracked adds the files that git tracks under the paths, so that nothing private goes along.
func addTracked(files map[string][]byte, paths ...string) error {
	listed, err := output(nil, "git", append([]string{"ls-files", "-z", "--"}, paths...)...)
	for name := range strings.FieldsFuncSeq(listed, func(c rune) bool { return c == 0 }) {
		if files[name], err = os.ReadFile(name); err != nil {
			break
		}
	}
	return err
}

func (r release) archive(work, top, target string, files map[string][]byte) ([]byte, error) {
	binary, err := r.build(work, target)
	if err == nil {
		files["chassis"], err = os.ReadFile(binary)
	}
	if err == nil && strings.HasPrefix(target, "linux/") {
		err = addTracked(files, "deploy/chassis.service")
	}
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode := fs.FileMode(0o644)
		if name == "chassis" || bytes.HasPrefix(files[name], []byte("#!")) {
			mode = 0o755
		}
		if err := w.WriteHeader(&tar.Header{Name: path.Join(top, name), Mode: int64(mode), Size: int64(len(files[name])), ModTime: r.date}); err != nil {
			return nil, err
		}
		if _, err := w.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err = errors.Join(w.Close(), zipped.Close())
	return packed.Bytes(), err
}
