package syntax

import (
	_ "embed" // for the headers
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

//go:embed Cmm.h
var standardHeader string

//go:embed Delegate.h
var delegateHeader string

const (
	standardHeaderName = "Cmm.h"
	delegateHeaderName = "Delegate.h"
)

// BuiltinPrefix starts the file name of each position in a built-in header.
const BuiltinPrefix = "<cmmc>/"

// openFile is the file that the preprocessor is reading.
type openFile struct {
	name              string
	opaque            bool // diagnostics do not look inside its macros
	outerConditionals int
}

// key is the same for two spellings of a file's path.
func (f *openFile) key() string {
	if strings.HasPrefix(f.name, BuiltinPrefix) {
		return f.name
	}
	absolute, err := filepath.Abs(f.name)
	if err != nil {
		return f.name
	}
	return absolute
}

type suspendedFile struct {
	file  openFile
	lexer lexer
}

// enterFile reads text before the rest of the current file.
func (pp *preprocessor) enterFile(file openFile, text string, from ir.Pos) {
	text = plainText(text)
	base := pp.sources.AddFile(file.name, text, from)
	if base == 0 || len(text) > MaxFileSize {
		pp.fatalf(from, "%s is too large: the limits are %d MiB for a file and 1 GiB in all", file.name, MaxFileSize>>20)
	}
	pp.includers = append(pp.includers, suspendedFile{pp.file, pp.lexer})
	file.outerConditionals = len(pp.conditionals)
	pp.file, pp.lexer = file, newLexer(pp.nameTable, text, base)
}

// leaveFile goes back to the file that included this one, and reports false if there is none.
func (pp *preprocessor) leaveFile() bool {
	if pp.lexer.openComment != 0 {
		pp.fatalf(pp.lexer.openComment, "this comment has no closing '*/'")
	}
	if len(pp.conditionals) > pp.file.outerConditionals {
		pp.fatalf(pp.conditionals[len(pp.conditionals)-1].pos, "this conditional has no #endif")
	}
	last := len(pp.includers) - 1
	if last == 0 {
		return false
	}
	pp.noteChange()
	pp.file, pp.lexer = pp.includers[last].file, pp.includers[last].lexer
	pp.includers = pp.includers[:last]
	return true
}

func (pp *preprocessor) include(word token, args []token) {
	header, nearby := pp.headerName("#include", args, word.pos)
	if len(pp.includers) > maxIncludeDepth {
		pp.fatalf(word.pos, "includes nest more than %d deep", maxIncludeDepth)
	}
	if !pp.includeIfFound(header, nearby, args[0].pos) {
		pp.fatalf(args[0].pos, "cannot find the header '%s'%s", header, spelling.DidYouMean(header, slices.Values(pp.builtinHeaders())))
	}
}

// headerName reads the operand of user. A header in quotes may be nearby.
func (pp *preprocessor) headerName(user string, operand []token, pos ir.Pos) (header string, nearby bool) {
	if len(operand) > 0 && operand[0].kind == tokName {
		operand = pp.appendExpanded(nil, operand)
	}
	spelled := pp.spell(operand, pos)
	if len(spelled) < 3 ||
		(len(operand) > 1 || operand[0].kind != tokString) && (spelled[0] != '<' || spelled[len(spelled)-1] != '>') {
		pp.fatalf(pos, `%s takes "FILE" or <FILE>`, user)
	}
	return spelled[1 : len(spelled)-1], spelled[0] == '"'
}

func (pp *preprocessor) includeIfFound(header string, nearby bool, pos ir.Pos) bool {
	name, text, found := pp.findHeader(header, nearby, pos)
	file := openFile{name: name, opaque: name == BuiltinPrefix+standardHeaderName}
	if !found || len(pp.once) > 0 && pp.once[file.key()] {
		return found
	}
	if pp.included[name] {
		pp.spend(len(text), pos)
	} else {
		pp.included[name] = true
		pp.work += workPerByte * len(text)
	}
	pp.enterFile(file, text, pos)
	return true
}

// findHeader looks beside the current file if nearby is set, then in the include directories, and
// last among the built-in headers.
func (pp *preprocessor) findHeader(header string, nearby bool, pos ir.Pos) (name, text string, found bool) {
	pp.spend(workPerInclude, pos)
	var candidates []string
	switch {
	case filepath.IsAbs(header):
		candidates = append(candidates, header)
	case nearby && strings.HasPrefix(pp.file.name, BuiltinPrefix):
		// A user's file must not stand in for a part of a built-in header.
		candidates = append(candidates, BuiltinPrefix+path.Join(path.Dir(pp.file.name[len(BuiltinPrefix):]), header))
	case nearby:
		candidates = append(candidates, filepath.Join(filepath.Dir(pp.file.name), header))
	}
	for _, dir := range pp.config.IncludeDirs {
		candidates = append(candidates, filepath.Join(dir, header))
	}
	for _, candidate := range append(candidates, BuiltinPrefix+header) {
		text, err := pp.load(candidate)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			pp.fatalf(pos, "cannot include '%s': %v", header, err)
		}
		return candidate, text, true
	}
	return "", "", false
}

func (s *session) builtinHeaders() []string {
	var names []string
	if s.config.Headers != nil {
		names, _ = fs.Glob(s.config.Headers, "*.h") // only a malformed pattern fails
	}
	return append(names, standardHeaderName, delegateHeaderName)
}

// load reads a header once for all files.
func (s *session) load(name string) (text string, err error) {
	if text, ok := s.headers[name]; ok {
		return text, nil
	}
	if builtin, ok := strings.CutPrefix(name, BuiltinPrefix); ok {
		text, err = s.readBuiltin(builtin)
	} else if text, err = readHeader(name); err == nil {
		s.filesRead = append(s.filesRead, name)
	}
	if err == nil {
		s.headers[name] = text
	}
	return text, err
}

func (s *session) readBuiltin(name string) (string, error) {
	switch {
	case name == standardHeaderName:
		return standardHeader, nil
	case name == delegateHeaderName:
		return delegateHeader, nil
	case s.config.Headers == nil || !fs.ValidPath(name):
		return "", fs.ErrNotExist
	}
	text, err := fs.ReadFile(s.config.Headers, name)
	return string(text), err
}

func readHeader(name string) (string, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", err
	case err != nil || info.IsDir():
		return "", fs.ErrNotExist
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > MaxFileSize:
		return "", fmt.Errorf("it is larger than %d MiB", MaxFileSize>>20)
	}
	text, err := os.ReadFile(name)
	return string(text), err
}
