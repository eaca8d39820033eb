package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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

// putInPlace renames a file. What was at path may then have the temporary name.
func putInPlace(temporary, path string) error {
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

// askForHugePages gives the kernel a hint, which changes no contents and which it may refuse.
func askForHugePages(start, size uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, unix.MADV_HUGEPAGE)
}
