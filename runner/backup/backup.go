// Package backup writes a whole database as one file, and restores it. The file
// is a zip of rows and a manifest. It holds no SQL.
package backup

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"time"

	"chassis/domain"
	"chassis/storage"
)

const (
	formatName = "chassis-backup"
	// FormatVersion is of the file's layout. The tables' layout is the schema's version.
	FormatVersion = 1

	manifestFile = "manifest.json"
	maxManifest  = 1 << 20
	zipMagic     = "PK\x03\x04"
)

// Manifest says what a backup holds. Its JSON is a promise.
type Manifest struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	storage.Snapshot
}

func tableFile(table string) string { return "tables/" + table + ".tsv" }

// Write streams a backup of the database at url. After an error, what was written is of no use.
func Write(ctx context.Context, url string, to io.Writer) (m Manifest, err error) {
	zipped := zip.NewWriter(to)
	zipped.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) { return flate.NewWriter(to, flate.BestSpeed) })
	create := func(name string) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now().UTC()}
		header.SetMode(0o600)
		return zipped.CreateHeader(header)
	}
	m = Manifest{Format: formatName, Version: FormatVersion}
	if m.Snapshot, err = storage.Dump(ctx, url, func(table string) (io.Writer, error) { return create(tableFile(table)) }); err != nil {
		return m, err
	}
	member, err := create(manifestFile)
	if err != nil {
		return m, err
	}
	encoder := json.NewEncoder(member)
	encoder.SetIndent("", "  ")
	return m, errors.Join(encoder.Encode(m), zipped.Close())
}

// File is a backup that has been found whole.
type File struct {
	Manifest
	members *zip.Reader
}

func damaged(what string, cause error) error {
	return domain.Refuse(domain.Broken, "The backup is damaged: %s cannot be read (%v).", domain.Clip(what, 100), cause).
		Then("Nothing was restored. Copy the file again, or use another backup.")
}

// Open reads a backup to its end, and holds every part against its checksum. It needs no database.
func Open(ctx context.Context, from io.ReaderAt, size int64) (*File, error) {
	notOurs := domain.Refuse(domain.Invalid, "That file is not a Chassis backup.").Then("chassis backup FILE writes one. The export of a run is for chassis verify.")
	members, err := zip.NewReader(from, size)
	if err != nil {
		start := make([]byte, min(size, int64(len(zipMagic))))
		if _, err := from.ReadAt(start, 0); err != nil {
			return nil, err
		} else if !bytes.HasPrefix([]byte(zipMagic), start) {
			return nil, notOurs
		}
		return nil, domain.Refuse(domain.Broken, "The backup is cut short, or damaged at its end: its %s have no table of contents.", domain.Plural(size, "byte")).
			Then("Nothing was restored. Copy the file again, or use another backup.")
	}
	f := &File{members: members}
	var content bytes.Buffer
	if err := f.copy(ctx, manifestFile, &content, maxManifest); errors.Is(err, fs.ErrNotExist) {
		return nil, notOurs
	} else if err != nil {
		return nil, damaged(manifestFile, err)
	}
	// A newer manifest may be of another shape, and then gives only its version.
	err = json.Unmarshal(content.Bytes(), &f.Manifest)
	switch {
	case f.Format != formatName:
		return nil, notOurs
	case f.Version > FormatVersion:
		return nil, domain.Refuse(domain.Invalid, "The backup has format version %d, and this release reads up to %d.", f.Version, FormatVersion).
			Then("Upgrade Chassis, and restore it then.")
	case err != nil:
		return nil, damaged(manifestFile, err)
	}
	for _, t := range f.Tables {
		if err := f.copy(ctx, tableFile(t.Name), io.Discard, maxTable); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, damaged(tableFile(t.Name), err)
		}
	}
	return f, nil
}

const (
	maxTable = 1 << 50
	// copyStep is how much is read between two looks at the context.
	copyStep = 1 << 20
)

// copy reads a member to its end, where its checksum is.
func (f *File) copy(ctx context.Context, name string, to io.Writer, limit int64) error {
	member, err := f.members.Open(name)
	if err != nil {
		return err
	}
	defer member.Close()
	for ; limit > 0 && ctx.Err() == nil; limit -= copyStep {
		if n, err := io.Copy(to, io.LimitReader(member, copyStep)); err != nil || n < copyStep {
			return err
		}
	}
	return errors.Join(ctx.Err(), errors.New("it is too large"))
}

// Restore fills the database at url, which must hold nothing, with all of the backup or none of it.
func (f *File) Restore(ctx context.Context, url string) error {
	return storage.Load(ctx, url, f.Snapshot, func(table string) (io.ReadCloser, error) { return f.members.Open(tableFile(table)) })
}
