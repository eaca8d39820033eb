package ir

import (
	"fmt"
	"slices"
)

// MaxErrors is how many errors a [Reporter] keeps.
const MaxErrors = 20

// maxMacroNotes bounds the chain of macros shown for one place; its middle is left out.
const maxMacroNotes = 8

// Reporter collects the diagnostics of one pass. It is not safe for concurrent use.
type Reporter struct {
	Sources *Sources // may be nil

	list    Diagnostics
	count   int
	dropped bool // the last error was not kept, so neither are its notes
}

// Errorf reports an error at pos, which may be 0. A second error at the same Pos is dropped.
func (r *Reporter) Errorf(pos Pos, format string, args ...any) {
	r.count++
	r.dropped = r.Full() || pos != 0 && slices.ContainsFunc(r.list, func(d Diagnostic) bool { return d.Place == pos })
	if !r.dropped {
		d := r.Sources.describe(SeverityError, pos, fmt.Sprintf(format, args...))
		d.Notes = r.Sources.macroNotes(pos)
		r.list = append(r.list, d)
	}
}

// Add reports an error that another Reporter made from the same Sources.
func (r *Reporter) Add(d Diagnostic) {
	r.count++
	r.dropped = r.Full()
	if !r.dropped {
		r.list = append(r.list, d)
	}
}

// Notef adds a note to the last error.
func (r *Reporter) Notef(pos Pos, format string, args ...any) {
	if !r.dropped {
		last := &r.list[len(r.list)-1]
		last.Notes = append(last.Notes, r.Sources.describe(SeverityNote, pos, fmt.Sprintf(format, args...)))
	}
}

// Count is the number of calls of Errorf so far.
func (r *Reporter) Count() int { return r.count }

// Full reports whether further errors will be dropped, so that the pass may as well stop.
func (r *Reporter) Full() bool { return len(r.list) >= MaxErrors }

// Err returns the errors as [Diagnostics], those of each file in order, or nil if there are none.
func (r *Reporter) Err() error {
	if len(r.list) == 0 {
		return nil
	}
	list := slices.Clone(r.list)
	if s := r.Sources; s != nil {
		slices.SortStableFunc(list, func(a, b Diagnostic) int {
			return slices.Compare(s.readingOrder(a.Place), s.readingOrder(b.Place))
		})
	}
	if r.Full() {
		list = append(list, Diagnostic{Severity: SeverityNote, Message: fmt.Sprintf("stopped after %d errors", MaxErrors)})
	}
	return list
}

// Errorf returns [Diagnostics] that hold one error at pos.
func (s *Sources) Errorf(pos Pos, format string, args ...any) error {
	r := Reporter{Sources: s}
	r.Errorf(pos, format, args...)
	return r.Err()
}

// readingOrder is the chain of includes that leads to p, and then p.
func (s *Sources) readingOrder(p Pos) []Pos {
	var chain []Pos
	for ; p != 0; p = s.includer(p) {
		chain = append(chain, s.outermost(p))
	}
	slices.Reverse(chain)
	return chain
}

func (s *Sources) describe(severity Severity, pos Pos, message string) Diagnostic {
	d := Diagnostic{Severity: severity, Position: s.Position(pos), Message: message, SourceLine: s.LineText(pos), Place: pos}
	if s != nil && pos != 0 {
		for _, include := range s.readingOrder(s.includer(pos)) {
			d.IncludedFrom = append(d.IncludedFrom, s.Position(include))
		}
	}
	return d
}

// macroNotes describes the macros that pos came through, the outermost first.
func (s *Sources) macroNotes(pos Pos) []Diagnostic {
	var chain []Pos
	for ; s != nil && pos >= firstExpanded; pos = s.expansion(pos).use {
		chain = append(chain, pos)
	}
	slices.Reverse(chain)
	if len(chain) > maxMacroNotes {
		chain = slices.Delete(chain, maxMacroNotes/2, len(chain)-maxMacroNotes/2)
	}
	var notes []Diagnostic
	for _, p := range chain {
		e := s.expansion(p)
		notes = append(notes, s.describe(SeverityNote, e.definition+(p-e.start), "expanded from macro '"+s.macroName(e)+"'"))
	}
	return notes
}
