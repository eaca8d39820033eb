//go:build !linux

package main

import (
	"errors"
	"io/fs"
	"os"
)

// These do without what system_linux.go asks of the kernel. An output file is still replaced in one
// step, but a signal may leave a temporary file beside it.

func writeUnnamed(string, []byte, fs.FileMode) error { return errors.ErrUnsupported }

func putInPlace(temporary, path string) error { return os.Rename(temporary, path) }

func holdSignals() (release func()) { return func() {} }

func askForHugePages(_, _ uintptr) {}
