package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// writeFile replaces a file in one step, so that a failure leaves the old one. It writes through
// to what is not a regular file, such as /dev/null, and to standard output for "-".
func writeFile(path string, contents []byte, mode fs.FileMode) error {
	if path == "-" {
		_, err := os.Stdout.Write(contents)
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, contents, mode)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	err := writeUnnamed(path, contents, mode)
	if errors.Is(err, errors.ErrUnsupported) {
		err = replace(path, func(temporary string) error { return os.WriteFile(temporary, contents, mode) })
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// replace has create make a file under a temporary name, and puts that in path's place.
func replace(path string, create func(temporary string) error) error {
	defer holdSignals()()
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".cmmc-%x", rand.Uint64()))
	defer func() { _ = os.Remove(temporary) }() // the old file, an unfinished one, or none
	if err := create(temporary); err != nil {
		return err
	}
	return putInPlace(temporary, path)
}
