package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".cmmc-%x", rand.Uint64()))
	err := os.WriteFile(temporary, contents, mode)
	if err == nil {
		err = replace(path, temporary)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}

// replace exchanges the two files where it can, since ext4 writes a file to disk before it lets a
// plain rename put it in another's place.
func replace(path, temporary string) error {
	if unix.Renameat2(unix.AT_FDCWD, temporary, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE) != nil {
		return os.Rename(temporary, path)
	}
	return os.Remove(temporary)
}

// makeRules says that target depends on the files and headers. Each header also gets an empty rule,
// so that Make goes on after one is deleted.
func makeRules(target string, files, headers []string) ([]byte, error) {
	files = slices.DeleteFunc(slices.Clone(files), func(f string) bool { return f == "-" })
	paths := slices.Concat([]string{target}, files, headers)
	escape := strings.NewReplacer(" ", `\ `, "\t", "\\\t", "#", `\#`, ":", `\:`, "$", "$$")
	for i, path := range paths {
		if strings.ContainsAny(path, "\n\r;=|\\") {
			return nil, fmt.Errorf("a rule for Make cannot name %q", path)
		}
		paths[i] = escape.Replace(path)
	}
	asTarget := strings.NewReplacer("%", `\%`).Replace // or the rule would be a pattern
	rules := fmt.Appendf(nil, "%s: %s\n", asTarget(paths[0]), strings.Join(paths[1:], " \\\n  "))
	for _, header := range paths[len(paths)-len(headers):] {
		rules = fmt.Appendf(rules, "%s:\n", asTarget(header))
	}
	return rules, nil
}
