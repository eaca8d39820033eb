package cmm

// Pos is a place in the sources of a module. The zero Pos is no place.
type Pos uint32

// Position is a [Pos] as people read it. Line and Column count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Sources maps each [Pos] of a module to its file and line.
type Sources struct{}

// Position returns where p stands in the user's file: for a token from a macro, at the outermost
// use of the macro. It is safe for concurrent use.
func (s *Sources) Position(p Pos) Position { return Position{} }

// LineText returns the source line of Position(p) without its line end, or "" if it is unknown.
func (s *Sources) LineText(p Pos) string { return "" }
