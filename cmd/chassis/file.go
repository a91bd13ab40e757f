package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"chassis/domain"
)

// checkOutput refuses to write over what a file holds, unless --replace was given.
func checkOutput(name string, replace bool) error {
	if name == "-" {
		return domain.Refuse(domain.Invalid, "This is not written to standard output.").Then("Give a file's name.")
	}
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !replace {
		return domain.Refuse(domain.Conflict, "%s exists already.", name).Then("Give another name, or --replace.")
	}
	return nil
}

// writeWhole writes a file that only its owner can read. It takes its name only when it is whole, so a failure replaces nothing.
func writeWhole(name string, write func(io.Writer) error) error {
	unwritable := func(err error) error {
		return domain.Refuse(domain.Invalid, "%s cannot be written: %v.", name, errors.Unwrap(err)).Then("Give a file in a folder that you can write, with room for it.")
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return domain.Refuse(domain.Invalid, "%s is not a plain file, so it is not replaced.", name).Then("Give a file's name.")
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".chassis-partial-*")
	if err != nil {
		return unwritable(err)
	}
	defer os.Remove(file.Name())
	err = errors.Join(write(file), file.Sync(), file.Close())
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == file.Name() {
		return unwritable(failed)
	} else if err != nil {
		return err
	}
	if err := os.Rename(file.Name(), name); err != nil {
		return unwritable(err)
	}
	if folder, err := os.Open(filepath.Dir(name)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close()) // not every file system can sync a folder
	}
	return nil
}
