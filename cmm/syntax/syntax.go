// Package syntax reads the text of Cmm programs: it preprocesses and parses them, and formats them.
package syntax

import (
	"io/fs"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// File is a source file. Its name appears in diagnostics, and locates the headers beside it.
type File struct {
	Name, Text string
}

// Config is what a C compiler's flags would say. The zero value is ready for use.
type Config struct {
	IncludeDirs []string
	Defines     []string // NAME or NAME=VALUE
	Target      string   // "amd64" or "arm64" defines the macros that name that target
	GHC         bool     // the program is for GHC's runtime
	Headers     fs.FS    // more built-in headers, beside Cmm.h
	// InLibrary reports whether a C library defines a name. If it does, a C call of that name goes
	// there, and not through a local that has the same name. Nil presumes that one does.
	InLibrary func(name string) bool
}

// Result is a parsed program.
type Result struct {
	Module   *cmm.Module
	Files    []string // the headers that were read from disk, in order
	Builtins []string // the built-in headers that were included, in order
}

// Parse reads files into one module, which [cmm.Check] must see next. Each file has its own macros.
// The error for a wrong program is a [cmm.Diagnostics], which also has what the checker finds in
// the parts that could be read.
func Parse(files []File, config Config) (*Result, error) {
	sources := new(cmm.Sources)
	s := &session{
		config: config, sources: sources, errors: cmm.Reporter{Sources: sources},
		module:  &cmm.Module{Sources: sources, Symbols: make([]cmm.Symbol, 1)},
		headers: map[string]string{}, signatures: map[string]cmm.SignatureID{},
	}
	if s.parseFiles(files) && s.errors.Count() > 0 {
		s.checkWhatWasRead()
	}
	if err := s.errors.Err(); err != nil {
		return nil, err
	}
	result := s.result
	result.Module = s.module
	return &result, nil
}

// session is what the files of one program share.
type session struct {
	config  Config
	sources *cmm.Sources
	errors  cmm.Reporter
	module  *cmm.Module
	result  Result
	headers map[string]string
	globals map[string]cmm.SymbolID // those of the files before this one

	signatures map[string]cmm.SignatureID
	unwinding  unwinding
	doubtful   []cmm.Pos // on lines where the checker would only repeat an error
	tokens     arena[token]
	macros     arena[macro]
}

func (s *session) parseFiles(files []File) (finished bool) {
	defer s.catch(toTheEnd)
	if len(files) > 1 {
		s.globals = map[string]cmm.SymbolID{}
	}
	for _, file := range files {
		pp := s.preprocess(file)
		newParser(pp).parseFile()
		pp.recycle()
	}
	return true
}

// unwinding is the reason for a panic that leaves part of the input unread, after an error.
type unwinding uint8

const (
	toRecoveryPoint unwinding = iota + 1
	toTheEnd                  // nothing sensible can follow
)

func (s *session) unwind(reason unwinding) {
	s.unwinding = reason
	panic(reason)
}

// catch, when deferred, ends the given kind of unwinding. It leaves other panics alone, since
// raising one again at each level of nesting takes quadratic time.
func (s *session) catch(reason unwinding) {
	if s.unwinding == reason {
		s.unwinding, _ = 0, recover()
	}
}

func (s *session) preprocess(file File) *preprocessor {
	pp := &preprocessor{
		session: s, nameTable: newNameTable(), work: baseWork + workPerByte*len(file.Text),
		once: map[string]bool{}, included: map[string]bool{},
	}
	pp.defineComputedMacros()
	// The file entered last is read first.
	pp.enterFile(openFile{name: file.Name}, file.Text, 0)
	if len(s.config.Defines) > 0 {
		pp.enterFile(openFile{name: "<command line>"}, s.config.commandLine(), 0)
	}
	pp.enterFile(openFile{name: "<built-in>", opaque: true}, s.config.predefined(), 0)
	if s.config.GHC {
		pp.includeIfFound("ghcversion.h", false, 0)
	}
	return pp
}

func (c *Config) commandLine() string {
	var text strings.Builder
	for _, define := range c.Defines {
		macroName, value, hasValue := strings.Cut(define, "=")
		if !hasValue {
			value = "1"
		}
		// The empty line is for a value that ends in a backslash.
		text.WriteString(strings.ReplaceAll("#define "+macroName+" "+value, "\n", " ") + "\n\n")
	}
	return text.String()
}

func (c *Config) predefined() string {
	text := "#define SIZEOF_StgHeader 8\n#define SIZEOF_StgInfoTable 16\n"
	flags := "__CMMC__ __linux__ __ELF__ __LP64__ linux_HOST_OS"
	switch c.Target {
	case "amd64":
		flags += " __x86_64__ x86_64_HOST_ARCH __SSE__ __SSE2__"
	case "arm64":
		flags += " __aarch64__ aarch64_HOST_ARCH"
	}
	if c.GHC {
		flags += " __ASSEMBLER__ __GLASGOW_HASKELL_TH__ __IO_MANAGER_MIO__"
	}
	return text + "#define " + strings.ReplaceAll(flags, " ", " 1\n#define ") + " 1\n"
}

// fileMacros shows a file's macros to [cmm.ReadLayout].
type fileMacros struct {
	pp   *preprocessor
	last cmm.Pos // the last definition that had no value of the kind asked for
}

func (m *fileMacros) Defined(macroName string) bool { return m.pp.lookup(macroName).macro != nil }

func (m *fileMacros) use(macroName string) []token {
	id := m.pp.intern(macroName)
	return []token{{kind: tokName, val: id, pos: m.pp.names[id].macro.name}}
}

func (m *fileMacros) Int(macroName string) (int64, bool) {
	e, use := cEvaluator{pp: m.pp, strict: true}, m.use(macroName)
	value := e.evaluate(use, use[0].pos)
	if e.problem != "" {
		m.last = use[0].pos
	}
	return int64(value), e.problem == ""
}

func (m *fileMacros) Name(macroName string) (string, bool) {
	use := m.use(macroName)
	tokens := m.pp.appendExpanded(nil, use)
	if len(tokens) != 1 || tokens[0].kind != tokName {
		m.last = use[0].pos
		return "", false
	}
	return m.pp.text(tokens[0]), true
}
