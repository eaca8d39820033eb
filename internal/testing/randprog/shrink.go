package randprog

import "strings"

// Program is Cmm text in which each part that can be made simpler is marked, with what can stand
// in its place. Parts with the same stand-in are of one kind, and one can replace another.
type Program string

// A part is written: open, its stand-in, middle, its text, end.
const (
	open   = "\x01"
	middle = "\x02"
	end    = "\x03"
)

func replaceable(standIn, text string) string { return open + standIn + middle + text + end }

func optional(text string) string { return replaceable("", text) }

// Source is the program's text.
func (p Program) Source() string {
	var text strings.Builder
	for rest := string(p); ; {
		i := strings.IndexAny(rest, open+end)
		if i < 0 {
			return text.String() + rest
		}
		text.WriteString(rest[:i])
		if rest[i:i+1] == open {
			i += strings.Index(rest[i:], middle)
		}
		rest = rest[i+1:]
	}
}

// part locates the marks of one part.
type part struct{ open, middle, end int }

func (p Program) standIn(of part) Program { return p[of.open+1 : of.middle] }

// parts lists the parts, each before those within it.
func (p Program) parts() []part {
	var parts []part
	var unclosed []int
	for i := range len(p) {
		switch p[i : i+1] {
		case open:
			unclosed = append(unclosed, len(parts))
			parts = append(parts, part{open: i})
		case middle:
			parts[len(parts)-1].middle = i
		case end:
			parts[unclosed[len(unclosed)-1]].end = i
			unclosed = unclosed[:len(unclosed)-1]
		}
	}
	return parts
}

// Shrink returns the simplest program that it can find for which fails holds. A simpler program may
// be wrong, or run for ever; fails must not hold for those.
func (p Program) Shrink(fails func(Program) bool) Program {
	for progress := true; progress; {
		progress = false
		parts := p.parts()
		for i := 0; i < len(parts); {
			if simpler, ok := p.simplify(parts[i], parts[i+1:], fails); ok {
				p, parts, progress = simpler, simpler.parts(), true
			} else {
				i++
			}
		}
	}
	return p
}

// simplify tries the stand-in of a part in its place, and then the parts of its kind within it.
func (p Program) simplify(outer part, following []part, fails func(Program) bool) (Program, bool) {
	candidates := []Program{p.standIn(outer)}
	covered := 0
	for _, inner := range following {
		if inner.open > outer.end {
			break
		}
		if inner.open > covered && p.standIn(inner) == p.standIn(outer) {
			candidates, covered = append(candidates, p[inner.open:inner.end+1]), inner.end
		}
	}
	for _, candidate := range candidates {
		if simpler := p[:outer.open] + candidate + p[outer.end+1:]; fails(simpler) {
			return simpler, true
		}
	}
	return p, false
}
