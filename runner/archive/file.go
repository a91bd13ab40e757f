package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"

	"chassis/domain"
	"chassis/domain/profile"
	"chassis/domain/runlog"
	"chassis/domain/state"
)

// maxDocument bounds what is read into memory: the manifest, the state, a log
// entry, and evidence that the reducer reads. Larger evidence is only hashed.
const maxDocument = 64 << 20

// fileChecker checks an archive as it streams by. The evidence is kept in a temporary folder for the replay.
type fileChecker struct {
	checker
	members  *tar.Reader
	manifest manifest
	spool    string
}

// VerifyFile checks an archive as VerifyStored checks a run. It needs no database.
func VerifyFile(from io.Reader) (Verdict, error) { return ReadFile(from, nil) }

// Step is an entry of an archive that has held so far, with the state after it.
type Step struct {
	runlog.Sealed
	Profile *profile.Profile
	State   *state.State
	// Evidence reads from the archive.
	Evidence func(domain.Digest) ([]byte, error)
}

// ReadFile is VerifyFile that also shows each entry to visit. An error from visit ends it.
func ReadFile(from io.Reader, visit func(Step) error) (Verdict, error) {
	notOurs := domain.Refuse(domain.Invalid, "That file is not a Chassis archive.").
		Then("chassis export RUN FILE writes one. A backup is for chassis restore, and a run that has this file's name is verified from another folder.")
	zipped, err := gzip.NewReader(from)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return Verdict{}, notOurs
	} else if err != nil {
		return Verdict{}.conclude(damaged(err))
	}
	c := &fileChecker{members: tar.NewReader(zipped)}
	c.visit = visit
	if c.spool, err = os.MkdirTemp("", "chassis-verify-"); err != nil {
		return Verdict{}, err
	}
	defer os.RemoveAll(c.spool)
	c.sound = map[domain.Digest]bool{}
	c.content = func(digest domain.Digest) ([]byte, error) { return os.ReadFile(filepath.Join(c.spool, string(digest))) }
	if err = c.check(); !domain.IsRefusal(err, domain.Broken) {
		// The checksum over the whole file is at its very end. Damage may also look like a newer format.
		_, unread := io.Copy(io.Discard, io.LimitReader(zipped, maxDocument))
		err = cmp.Or(damaged(unread), err)
	}
	return c.conclude(err)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return broken("The archive is damaged or cut short: %v.", err)
}

func (c *fileChecker) open(name string) error {
	header, err := c.members.Next()
	if err != nil {
		return damaged(err)
	}
	if header.Name != name {
		return broken("The archive holds %q where %s belongs.", domain.Clip(header.Name, 100), name)
	}
	return nil
}

func (c *fileChecker) whole(name string) ([]byte, error) {
	if err := c.open(name); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(c.members, maxDocument))
	return content, damaged(err)
}

// readManifest reads the version by itself first, because a newer manifest may be of another shape.
func (c *fileChecker) readManifest(content []byte) error {
	var head struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	ours := json.Unmarshal(content, &head) == nil && head.Format == formatName
	if ours && head.Version > FormatVersion {
		return domain.Refuse(domain.Invalid, "The archive has format version %d, and this release reads up to %d.", head.Version, FormatVersion).
			Then("Use a newer release of Chassis.")
	}
	if !ours || json.Unmarshal(content, &c.manifest) != nil {
		return broken("The archive's manifest is not readable.")
	}
	return nil
}

func (c *fileChecker) check() error {
	content, err := c.whole(manifestFile)
	if err != nil {
		return err
	}
	if err := c.readManifest(content); err != nil {
		return err
	}
	c.Run = c.manifest.Run.ID
	if c.checkpoint, err = c.whole(stateFile); err != nil {
		return err
	}
	for _, e := range c.manifest.Evidence {
		if err := c.checkEvidence(e.Digest); err != nil {
			return err
		}
	}
	c.notePruned(c.manifest.Pruned)
	for _, b := range c.manifest.Bundles {
		if !c.sound[b.Digest] {
			return broken("The bundle of the commit %s is missing.", b.Commit.Short())
		}
	}
	samples := sha256.New()
	if err := c.checkLog(samples); err != nil {
		return err
	}
	if err := c.end(c.manifest.Run); err != nil {
		return err
	}
	if err := c.checkMetrics(samples); err != nil {
		return err
	}
	// A later member of the same name would replace a checked one when the archive is unpacked.
	if _, err := c.members.Next(); !errors.Is(err, io.EOF) {
		return cmp.Or(damaged(err), broken("The archive holds more than its manifest lists."))
	}
	return nil
}

func (c *fileChecker) checkEvidence(digest domain.Digest) error {
	if !digest.Whole() {
		return broken("The manifest lists evidence under something that is no digest.")
	}
	if err := c.open(evidenceFolder + string(digest)); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(c.spool, string(digest)))
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	content := io.TeeReader(c.members, sum)
	if _, err := io.Copy(file, io.LimitReader(content, maxDocument)); errors.As(err, new(*os.PathError)) {
		return err
	}
	// A reader of a damaged member keeps failing, so this reports that too.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return damaged(err)
	}
	if hex.EncodeToString(sum.Sum(nil)) != string(digest) {
		return broken("The evidence %s does not match its hash.", digest.Short())
	}
	c.sound[digest] = true
	c.Evidence++
	return nil
}

func (c *fileChecker) checkLog(samples io.Writer) error {
	if err := c.open(logFile); err != nil {
		return err
	}
	sample := metricLines(samples)
	lines := bufio.NewScanner(c.members)
	lines.Buffer(nil, maxDocument)
	for lines.Scan() {
		e, err := runlog.Opener(c.openEntry).Line(lines.Bytes())
		if err == nil {
			err = c.next(e)
		}
		if err == nil {
			err = sample(e)
		}
		if err != nil {
			return err
		}
	}
	return damaged(lines.Err())
}

func (c *fileChecker) checkMetrics(want hash.Hash) error {
	if err := c.open(metricsFile); err != nil {
		return err
	}
	got := sha256.New()
	if _, err := io.Copy(got, c.members); err != nil {
		return damaged(err)
	}
	if !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		return broken("The archive's metrics are not what its log gives.")
	}
	return nil
}
