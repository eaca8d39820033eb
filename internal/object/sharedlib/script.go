package sharedlib

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A linker script may stand in for a shared library, as in INPUT(libncurses.so.6 -ltinfo).
type script struct {
	inputs []scriptInput
	dirs   []string // from SEARCH_DIR
}

type scriptInput struct {
	name     string
	asNeeded bool
}

type scriptError struct {
	path string
	err  error
}

func (e *scriptError) Error() string {
	return fmt.Sprintf("in the linker script %s: %v", e.path, e.err)
}

// scriptToken matches a comment, a quoted name, a parenthesis or a word.
var scriptToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)/\*.*?(?:\*/|$)|#[^\n]*|"[^"]*"|[()]|(?:/[^\s(),;"*]|[^\s(),;"/])+`)
})

// parseScript reads the commands that name files, and passes over the others.
func parseScript(text string) (s script, err error) {
	tokens := slices.DeleteFunc(scriptToken().FindAllString(text, -1), func(token string) bool {
		return strings.HasPrefix(token, "/*") || strings.HasPrefix(token, "#")
	})
	var commands []string // those whose parentheses are open
	for i := 0; i < len(tokens); i++ {
		name := strings.Trim(tokens[i], `"`)
		switch {
		case tokens[i] == "(" || tokens[i] == ")" && len(commands) == 0:
			return s, fmt.Errorf("unexpected '%s'", tokens[i])
		case tokens[i] == ")":
			commands = commands[:len(commands)-1]
		case i+1 < len(tokens) && tokens[i+1] == "(":
			commands = append(commands, name)
			i++
		case len(commands) == 0:
			return s, fmt.Errorf("unexpected '%s'", name)
		case commands[0] == "INPUT" || commands[0] == "GROUP":
			s.inputs = append(s.inputs, scriptInput{name, len(commands) > 1 && commands[1] == "AS_NEEDED"})
		case commands[0] == "SEARCH_DIR":
			s.dirs = append(s.dirs, name)
		}
	}
	if len(commands) > 0 {
		return s, errors.New("a ')' is missing")
	}
	return s, nil
}

// openScript returns the libraries that the file at path names, or notScript if it is no linker script.
func (s *search) openScript(path string, notScript error) (libraries []*library, _ error) {
	const maxSize = 1 << 16
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, notScript
	}
	contents, err := os.ReadFile(path)
	text := string(contents)
	if err != nil || strings.Contains(text, "\x00") || !strings.Contains(text, "INPUT") && !strings.Contains(text, "GROUP") {
		return nil, notScript
	}
	if slices.ContainsFunc(s.scripts, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
		return nil, nil
	}
	s.scripts = append(s.scripts, info)
	parsed, err := parseScript(text)
	if err != nil {
		return nil, &scriptError{path, err}
	}
	for _, dir := range parsed.dirs {
		s.dirs = append(s.dirs, s.scriptPath(path, dir))
	}
	for _, input := range parsed.inputs {
		found, err := s.openInput(path, input.name)
		if err != nil {
			return nil, &scriptError{path, err}
		}
		for _, lib := range found {
			lib.asNeeded = lib.asNeeded || input.asNeeded
		}
		libraries = append(libraries, found...)
	}
	return libraries, nil
}

// openInput finds a name of the script at path. It passes over static archives: a symbol that only
// they define is then reported as undefined.
func (s *search) openInput(path, name string) ([]*library, error) {
	if strings.HasSuffix(name, ".a") {
		return nil, nil
	}
	if library, ok := strings.CutPrefix(name, "-l"); ok {
		found, err := s.byName(library)
		if err != nil && s.isArchive(path, library) {
			return nil, nil
		}
		return found, err
	}
	name = s.scriptPath(path, name)
	if filepath.IsAbs(name) {
		return s.open(name)
	}
	for _, dir := range [...]string{filepath.Dir(path), "."} {
		if found, err := s.open(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return s.byName(":" + name)
}

func (s *search) isArchive(scriptPath, library string) bool {
	return slices.ContainsFunc(append([]string{filepath.Dir(scriptPath)}, s.dirs...), func(dir string) bool {
		_, err := os.Stat(s.resolve(filepath.Join(dir, "lib"+library+".a")))
		return err == nil
	})
}

// scriptPath puts a name under the sysroot if it asks for that, or if it is absolute and its script is there.
func (s *search) scriptPath(script, name string) string {
	for _, mark := range [...]string{"=", "$SYSROOT"} {
		if rest, ok := strings.CutPrefix(name, mark); ok {
			return filepath.Join(s.sysroot, rest)
		}
	}
	_, scriptIsInside := s.inSysroot(script)
	_, nameIsInside := s.inSysroot(name) // as in the scripts of a cross toolchain
	if scriptIsInside && !nameIsInside && strings.HasPrefix(name, "/") {
		return filepath.Join(s.sysroot, name)
	}
	return name
}
