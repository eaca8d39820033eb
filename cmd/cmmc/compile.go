package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

type compileSettings struct {
	settings
	object, listing, shared bool
	output, header, make    string
	emit, goPackage         string
}

func compileCommand() *cobra.Command {
	var s compileSettings
	c := s.newCommand("compile [flags] FILE.cmm... [-o OUT]", "Write an executable, an object (-c), a shared library or a listing (-S)")
	flags := c.Flags()
	flags.BoolVarP(&s.object, "object", "c", false, "write an object file")
	flags.BoolVarP(&s.listing, "listing", "S", false, "write assembler text")
	flags.BoolVar(&s.shared, "shared", false, "write a shared library")
	choiceFlag(c, flags, &s.emit, "emit", "", "write source code in another language", append(slices.Sorted(maps.Keys(languages)), goLanguage)...)
	flags.StringVar(&s.goPackage, "package", "", "with --emit go, the `NAME` of the package (default: that of its directory)")
	flags.BoolVar(&s.WithRuntime, "with-runtime", false, "with -c, put the runtime in the object, for a C linker")
	flags.StringVarP(&s.output, "output", "o", "", "write to `FILE`, or to standard output for -")
	flags.StringVar(&s.header, "header", "", "also write the C declarations of exported procedures to `FILE`")
	flags.StringVar(&s.Sysroot, "sysroot", "", "find the target's libraries under `DIR`")
	choiceFlag(c, flags, &s.make, "make", "M", "-MD also writes the output's dependencies, for Make, to OUT.d", "D")
	s.addProfileFlags(c)
	c.RunE = func(_ *cobra.Command, files []string) error {
		if err := s.checkEmit(files); err != nil {
			return err
		}
		if s.emit == goLanguage {
			return failed(s.writeGoPackage(files))
		}
		if s.object && s.listing {
			return errors.New("-c and -S ask for different outputs: give one")
		}
		if s.shared && (s.object || s.listing) {
			return errors.New("--shared asks for another output than -c and -S: give one")
		}
		if s.WithRuntime && !s.object {
			return errors.New("--with-runtime is for an object: add -c")
		}
		if s.GHC && !s.object && !s.listing {
			return errGHCProgram
		}
		if s.listing && slices.ContainsFunc(files, isObjectFile) {
			return errors.New("an object file has no listing")
		}
		if s.listing && s.ProfileGenerate != "" {
			return errors.New("a listing cannot generate a profile: leave out -S")
		}
		build, name, mode := s.product(files[0])
		output := cmp.Or(s.output, name)
		for _, file := range append(slices.Clip(files), s.ProfileUse) {
			if sameFile(file, output) || sameFile(file, s.header) {
				return fmt.Errorf("the output would overwrite the input %s", file)
			}
		}
		if s.header != "" && s.header != "-" && filepath.Clean(s.header) == filepath.Clean(output) {
			return fmt.Errorf("--header would write its declarations to the output, %s", output)
		}
		if s.make != "" && filepath.Ext(output) == ".d" {
			return fmt.Errorf("-MD would write its rules to the output, %s", output)
		}
		return failed(s.compile(files, build, output, mode))
	}
	return c
}

type builder func(*cmm.Module, *cmmc.Options) ([]byte, error)

// product returns what builds the output, and its default name and mode.
func (s *compileSettings) product(firstFile string) (builder, string, fs.FileMode) {
	stem := withoutExtension(filepath.Base(firstFile))
	switch l := languages[s.emit]; {
	case s.emit != "" && s.object:
		return l.part, stem + l.extension, 0o666
	case s.emit != "":
		return l.whole, stem + l.extension, 0o666
	case s.object:
		return cmmc.Object, stem + ".o", 0o666
	case s.shared:
		return cmmc.SharedLibrary, "lib" + strings.TrimPrefix(stem, "lib") + ".so", 0o777
	case s.listing:
		return cmmc.Listing, stem + ".s", 0o666
	}
	return cmmc.Executable, "a.out", 0o777
}

func (s *compileSettings) compile(files []string, build builder, output string, mode fs.FileMode) error {
	var headers []string
	s.Included = func(path string) { headers = append(headers, path) }
	m, err := s.parse(files)
	if err != nil {
		return err
	}
	if err := spareHeaders(headers, output, s.header); err != nil {
		return err
	}
	contents, err := build(m, &s.Options)
	if err != nil {
		return err
	}
	if s.header != "" {
		text, err := cmmc.CHeader(m)
		if err != nil {
			return err
		}
		if err := writeFile(s.header, []byte(text), 0o666); err != nil {
			return err
		}
	}
	if s.make != "" {
		target := output
		if target == "-" {
			_, target, _ = s.product(files[0])
		}
		if s.ProfileUse != "" {
			headers = append(headers, s.ProfileUse)
		}
		rules, err := makeRules(target, files, headers)
		if err != nil {
			return err
		}
		if err := writeFile(withoutExtension(target)+".d", rules, 0o666); err != nil {
			return err
		}
	}
	return writeFile(output, contents, mode)
}

func spareHeaders(headers []string, outputs ...string) error {
	for _, output := range outputs {
		if slices.ContainsFunc(headers, func(header string) bool { return sameFile(header, output) }) {
			return fmt.Errorf("the output would overwrite the header %s", output)
		}
	}
	return nil
}

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}
