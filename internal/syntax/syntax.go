// Package syntax reads the text of Cmm programs: it preprocesses and parses them, and formats them.
package syntax

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// File is a source file. Its name appears in diagnostics, and locates the headers beside it.
type File struct {
	Name, Text string
}

// Result is a parsed program.
type Result struct {
	Module *ir.Module
	Files  []string // the headers that were read from disk, in order
}

// Parse reads files into one module, which [ir.Check] must see next. Each file has its own macros.
// The error for a wrong program is a [ir.Diagnostics], which also has what the checker finds in
// the parts that could be read.
func Parse(files []File, config Config) (*Result, error) {
	sources := new(ir.Sources)
	s := &session{
		config: config, sources: sources, errors: ir.Reporter{Sources: sources},
		module:  &ir.Module{Sources: sources, Symbols: make([]ir.Symbol, 1)},
		headers: map[string]string{}, signatures: map[string]ir.SignatureID{},
	}
	if s.parseFiles(files) && s.errors.Count() > 0 {
		s.checkWhatWasRead()
	}
	if err := s.errors.Err(); err != nil {
		return nil, err
	}
	return &Result{s.module, s.filesRead}, nil
}

// session is what the files of one program share.
type session struct {
	config    Config
	sources   *ir.Sources
	errors    ir.Reporter
	module    *ir.Module
	filesRead []string
	headers   map[string]string
	part      *part                  // set if this is a helper, which reads only parts of a file
	globals   map[string]ir.SymbolID // those of the files before this one

	signatures map[string]ir.SignatureID
	unwinding  unwinding
	doubtful   []ir.Pos // on lines where the checker would only repeat an error
	tokens     grow.Arena[token]
	macros     grow.Arena[macro]
}

func (s *session) parseFiles(files []File) (finished bool) {
	defer s.catch(toTheEnd)
	if len(files) > 1 {
		s.globals = map[string]ir.SymbolID{}
	}
	for _, file := range files {
		pp := s.preprocess(file)
		newParser(pp).parseFile()
		pp.recycle()
	}
	return true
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
