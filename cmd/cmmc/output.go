package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"

	"golang.org/x/sys/unix"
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

// writeUnnamed gives the file a name only when it is complete, so that even SIGKILL leaves nothing
// behind. It is unsupported on some file systems, and without /proc.
func writeUnnamed(path string, contents []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(filepath.Dir(path), os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return errors.ErrUnsupported
	}
	defer func() { _ = file.Close() }() // a local file system reports errors when it is written to
	if _, err := file.Write(contents); err != nil {
		return err
	}
	link := func(name string) error {
		return unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	}
	switch err := link(path); {
	case errors.Is(err, fs.ErrExist):
		return replace(path, link)
	case err != nil:
		return errors.ErrUnsupported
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
	// ext4 writes a file to disk before it lets a plain rename put it in another's place.
	if unix.Renameat2(unix.AT_FDCWD, temporary, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE) != nil {
		return os.Rename(temporary, path)
	}
	return nil
}

// holdSignals puts off the signals that would end the command, until release is called.
func holdSignals() (release func()) {
	held := make(chan os.Signal, 1)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(s) {
			signal.Notify(held, s)
		}
	}
	return func() {
		signal.Stop(held)
		select {
		case s := <-held:
			_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), s.(unix.Signal)) // a process may signal itself
		default:
		}
	}
}
