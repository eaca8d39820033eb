package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cmmc/cmmc"
)

// goLanguage is the value of --emit for which compile writes a directory.
const goLanguage = "go"

func (s *compileSettings) checkGoPackage() error {
	switch {
	case s.object || s.header != "" || s.make != "":
		return errors.New("--emit go writes a package, so it takes none of -c, --header and -MD")
	case s.output == "" || s.output == "-":
		return errors.New("--emit go needs the directory of the package: add -o DIR")
	}
	return nil
}

// goPackageName is by default that of the file in which go generate found the command, or else of the directory.
func (s *compileSettings) goPackageName() (string, error) {
	dir, err := filepath.Abs(s.output)
	if filepath.Clean(s.output) == "." {
		return cmp.Or(s.goPackage, os.Getenv("GOPACKAGE"), filepath.Base(dir)), err
	}
	return cmp.Or(s.goPackage, filepath.Base(dir)), err
}

func (s *compileSettings) writeGoPackage(sources []string) error {
	m, err := s.parse(sources)
	if err != nil {
		return err
	}
	name, err := s.goPackageName()
	if err != nil {
		return err
	}
	files, err := cmmc.GoPackage(m, name, &s.Options)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(s.output, name)
		heading, _, _ := bytes.Cut(files[name], []byte("\n"))
		if old, err := os.ReadFile(path); err == nil && !bytes.HasPrefix(old, heading) {
			return fmt.Errorf("the output would overwrite %s, which cmmc did not write", path)
		}
	}
	if err := os.MkdirAll(s.output, 0o777); err != nil {
		return err
	}
	for _, name := range names {
		if err := writeFile(filepath.Join(s.output, name), files[name], 0o666); err != nil {
			return err
		}
	}
	return nil
}
