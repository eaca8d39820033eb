package cmm

import (
	"reflect"
	"slices"

	"github.com/cmmc/cmmc/internal/callsite"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// At gives what is built from now on a place in the front end's own source, which listings,
// backtraces and debuggers show. Before the first call, or after At(Position{}), they show the
// places of the Go calls.
func (b *Builder) At(source Position) {
	b = b.enter()
	if source.Line < 0 || source.Column < 0 {
		b.failf("a position cannot be negative")
	}
	if source.Line != b.source.Line || source.File != b.source.File {
		b.lines++
	}
	b.source = source
}

// blameCaller moves an error from the front end's source to the Go call that built it.
func (b *Builder) blameCaller(d *Diagnostic) {
	if caller := b.callerAt(d.Place); caller != nil {
		d.Notes = slices.Insert(d.Notes, 0, Diagnostic{
			Severity: SeverityNote, Position: d.Position, Message: "while building this",
		})
		d.Position = Position{File: caller.File, Line: caller.Line}
		d.Place = 0
	}
}

// Each exported method starts with enter, which notes who called that method. In place of a receiver
// that is nil, or that no Builder made, it returns one that has failed already.
func (b *Builder) enter() *Builder {
	if b == nil {
		return failedBuilder()
	}
	b.calledFrom(callsite.Find())
	return b
}

func (f *ProcBuilder) enter() *ProcBuilder {
	if f == nil || f.b == nil {
		return failedBuilder().proc("", ProcOptions{})
	}
	f.b.calledFrom(callsite.Find())
	return f
}

func (d *DataBuilder) enter() *DataBuilder {
	if d == nil || d.b == nil {
		return failedBuilder().data(DataSection)
	}
	d.b.calledFrom(callsite.Find())
	return d
}

func (t *ObjectType) enter() *ObjectType {
	if t == nil || t.b == nil {
		return failedBuilder().ObjectType(ObjectLayout{})
	}
	t.b.calledFrom(callsite.Find())
	return t
}

func failedBuilder() *Builder {
	b := new(Builder)
	b.start()
	b.failf("the Builder is nil")
	return b
}

// calledFrom sets the position. A call from this package keeps that of the user's call in progress.
func (b *Builder) calledFrom(caller *callsite.Site) {
	if id := caller.ID; id < len(b.places) && b.places[id] != 0 && b.source == (Position{}) {
		b.pos = b.places[id]
	} else {
		b.findPosition(caller)
	}
}

func (b *Builder) findPosition(caller *callsite.Site) {
	if b.err != nil {
		return
	}
	if b.symbols == nil {
		b.start()
	}
	switch sources := b.m.Sources; {
	case caller.Package == ownPackage:
	case b.source == Position{}:
		b.places = grow.Padded(b.places, caller.ID+1)
		b.pos = sources.AddPosition(Position{File: caller.File, Line: caller.Line})
		b.places[caller.ID] = b.pos
	case b.callerAt(b.pos) != caller || sources.Position(b.pos) != b.source:
		// Each Go call needs its own Pos, and addPosition would share the last one.
		b.pos, b.callers = ir.FirstSupplied+ir.Pos(len(sources.Supplied)), grow.Append(grow.Padded(b.callers, len(sources.Supplied)), caller)
		sources.Supplied = grow.Append(sources.Supplied, b.source)
	}
}

// callerAt returns the Go call that built something at a place in the front end's source, or nil.
func (b *Builder) callerAt(pos ir.Pos) *callsite.Site {
	if i := pos - ir.FirstSupplied; i < ir.Pos(len(b.callers)) {
		return b.callers[i]
	}
	return nil
}

var ownPackage = reflect.TypeFor[Builder]().PkgPath()
