package ir

import (
	"fmt"
	"sort"
)

// Pos is a place in the sources of a module. The zero Pos is no place.
type Pos uint32

// A Pos is a byte of a file, a position that a front end supplied, or a byte of one use of a macro.
const (
	FirstSupplied Pos = 1 << 30
	firstExpanded Pos = 1 << 31
)

// InMacro reports whether p is in the text that a use of a macro gave.
func (p Pos) InMacro() bool { return p >= firstExpanded }

// Position is a [Pos] as people read it. Line and Column count from 1, and Column counts bytes.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String gives file:line:column, without the parts that are unknown.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Sources maps each [Pos] of a module to its file and line. The zero value is ready for use, and
// a nil one knows no place. Once nothing more is added, it is safe for concurrent use.
type Sources struct {
	files        []*sourceFile
	Supplied     []Position
	expansions   []expansion
	fileBytes    Pos
	expandedSize Pos
}

// expansion maps the positions from start onwards to those of a macro's definition.
type expansion struct {
	start, definition, use Pos
	nameLength             uint32
}

// AddFile adds a file and returns the Pos of its first byte; the other bytes and the end of the
// file follow it. It returns 0 if the sources would pass 1 GiB.
func (s *Sources) AddFile(name, text string, includedFrom Pos) Pos {
	start := s.fileBytes + 1
	if len(text) >= int(FirstSupplied)-int(start) {
		return 0
	}
	f := &sourceFile{name: name, text: text, start: start, includedFrom: includedFrom}
	s.files = append(s.files, f)
	if len(text) > longFile {
		go f.indexOnce.Do(f.indexLines)
	}
	s.fileBytes = start + Pos(len(text))
	return start
}

// AddPosition returns a Pos for a place in a front end's own source, or 0 if there are too many.
func (s *Sources) AddPosition(p Position) Pos {
	if n := len(s.Supplied); n == 0 || s.Supplied[n-1] != p {
		if n >= int(firstExpanded-FirstSupplied) {
			return 0
		}
		s.Supplied = append(s.Supplied, p)
	}
	return FirstSupplied + Pos(len(s.Supplied)-1)
}

// AddExpansion records a use of the macro whose definition takes size bytes from its name on. It
// returns the Pos that stands for the first of those bytes in this use, or 0 if there are too many.
func (s *Sources) AddExpansion(use, definition Pos, nameLength, size int) Pos {
	if size >= int(firstExpanded-s.expandedSize) {
		return 0
	}
	start := firstExpanded + s.expandedSize
	s.expansions = append(s.expansions, expansion{start, definition, use, uint32(nameLength)})
	s.expandedSize += Pos(size)
	return start
}

// Renumber gives the line that starts at p another number and file name, and numbers the following
// lines on from it. An empty name keeps the current one. Calls for one file come in order.
func (s *Sources) Renumber(p Pos, file string, line int) {
	f := s.file(p)
	if file == "" {
		file = f.name
		if n := len(f.renumberings); n > 0 {
			file = f.renumberings[n-1].file
		}
	}
	f.renumberings = append(f.renumberings, renumbering{int(p - f.start), line, file})
}

// Position returns where p stands in the user's file: for a token from a macro, at the outermost
// use of the macro.
func (s *Sources) Position(p Pos) Position {
	if s == nil || p == 0 {
		return Position{}
	}
	p = s.outermost(p)
	if p >= FirstSupplied {
		return s.Supplied[p-FirstSupplied]
	}
	f := s.file(p)
	at := f.position(p)
	if r := f.renumberingAt(int(p - f.start)); r != nil {
		at.File, at.Line = r.file, r.line+at.Line-1-f.lineIndex(r.offset)
	}
	return at
}

// LineText returns the text of the line that holds Position(p), without its line end, or "" if it
// is unknown. After a #line directive that is still the line of Cmm.
func (s *Sources) LineText(p Pos) string {
	if s == nil || p == 0 {
		return ""
	}
	p = s.outermost(p)
	if p >= FirstSupplied {
		return ""
	}
	f := s.file(p)
	line := f.lineIndex(int(p - f.start))
	end := len(f.text)
	if line+1 < len(f.lineStarts) {
		end = int(f.lineStarts[line+1]) - 1
	}
	return f.text[f.lineStarts[line]:end]
}

// Text returns the text of the Cmm file that holds Position(p), or "", and the place of p in it,
// whatever #line directives say.
func (s *Sources) Text(p Pos) (text string, at Position) {
	if s == nil || p == 0 {
		return "", Position{}
	}
	p = s.outermost(p)
	if p >= FirstSupplied {
		return "", Position{}
	}
	f := s.file(p)
	return f.text, f.position(p)
}

func (s *Sources) outermost(p Pos) Pos {
	for p >= firstExpanded {
		p = s.expansion(p).use
	}
	return p
}

func (s *Sources) expansion(p Pos) *expansion {
	return &s.expansions[sort.Search(len(s.expansions), func(i int) bool { return s.expansions[i].start > p })-1]
}

func (s *Sources) macroName(e *expansion) string {
	f := s.file(e.definition)
	return f.text[e.definition-f.start:][:e.nameLength]
}

func (s *Sources) file(p Pos) *sourceFile {
	if first := s.files[0]; int(p-first.start) <= len(first.text) { // often the only long one
		return first
	}
	return s.files[sort.Search(len(s.files), func(i int) bool { return s.files[i].start > p })-1]
}

// includer returns the #include that brought in the file of Position(p), or 0.
func (s *Sources) includer(p Pos) Pos {
	p = s.outermost(p)
	if p == 0 || p >= FirstSupplied {
		return 0
	}
	return s.file(p).includedFrom
}
