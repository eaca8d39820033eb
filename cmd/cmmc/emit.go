package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cmmc/cmmc"
)

// language is a value of --emit.
type language struct {
	extension   string
	whole, part builder // without and with -c
}

// languages has those in which compile writes one file.
var languages = map[string]language{
	"c":    {".c", cmmc.C, cmmc.CPart},
	"llvm": {".ll", cmmc.LLVM, cmmc.LLVMPart},
}

// checkEmit refuses the flags and files that do not go with --emit.
func (s *compileSettings) checkEmit(files []string) error {
	switch {
	case s.goPackage != "" && s.emit != goLanguage:
		return errors.New("--package is for a Go package: add --emit go")
	case s.emit == "":
		return nil
	case s.listing || s.shared:
		return errors.New("--emit asks for another output than -S and --shared: give one")
	case s.ProfileGenerate != "":
		return fmt.Errorf("--emit %s cannot generate a profile", s.emit)
	case slices.ContainsFunc(files, isObjectFile):
		return fmt.Errorf("--emit %s needs source files, not objects", s.emit)
	case s.emit == goLanguage:
		return s.checkGoPackage()
	}
	return nil
}

func isObjectFile(file string) bool { return filepath.Ext(file) == ".o" }
