package cmm

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/callsite"
)

// Builder makes a [Module] from Go, with no text:
//
//	b := cmm.NewBuilder()
//	f := b.Proc("add")
//	x, y := f.Param(cmm.I64, "x"), f.Param(cmm.I64, "y")
//	f.Return(f.Op(cmm.Add, x, y))
//	module, err := b.Finish()
//
// No method returns an error or panics. The builder keeps the first misuse, with the place of the
// Go call responsible, and [Builder.Finish] returns it. Several procedures and data blocks may be
// under way at once, on one goroutine. A [ProcBuilder], [DataBuilder] or [CallSite] that no Builder
// made does nothing, and the values that it returns are refused where they are used.
type Builder struct {
	m         *Module
	symbols   map[string]SymbolID
	delegates map[SignatureID]*delegateType
	checker   checker
	err       error

	source  Position               // of the front end, if it gave one
	pos     Pos                    // of the call in progress
	callers map[Pos]*callsite.Site // the Go calls that have a source
	places  map[*callsite.Site]Pos // of those that have none
}

// NewBuilder starts an empty module.
func NewBuilder() *Builder { return new(Builder) }

// Extend returns a builder that adds to m, which usually comes from parsing a little text. Built
// code can use all that the text defines, and fits the runtime that its headers describe.
func Extend(m *Module) *Builder {
	b := &Builder{m: m}
	b.enter()
	b.require(m != nil, "Extend needs a module")
	return b
}

func (b *Builder) start() {
	b.m = cmp.Or(b.m, new(Module))
	b.checker.m = b.m
	b.symbols, b.delegates = map[string]SymbolID{}, map[SignatureID]*delegateType{}
	b.callers, b.places = map[Pos]*callsite.Site{}, map[*callsite.Site]Pos{}
	if b.m.Sources == nil {
		b.m.Sources = new(Sources)
	}
	if len(b.m.Symbols) == 0 {
		b.m.Symbols = make([]Symbol, 1, 8)
	}
	for id, s := range b.m.Symbols {
		if s.Name != "" && (!s.Static || b.symbols[s.Name] == 0) {
			b.symbols[s.Name] = SymbolID(id)
		}
	}
}

// At gives what is built from now on a place in the front end's own source, which listings,
// backtraces and debuggers show. Before the first call, or after At(Position{}), they show the
// places of the Go calls.
func (b *Builder) At(source Position) {
	b = b.enter()
	if source.Line < 0 || source.Column < 0 {
		b.failf("a position cannot be negative")
	}
	b.source = source
}

// Finish checks the module and returns it. The error is [Diagnostics]. After Finish the builder
// does nothing more.
func (b *Builder) Finish() (*Module, error) {
	b = b.enter()
	err := b.err
	if err == nil {
		err = Check(b.m)
	}
	b.failf("Finish was called already")
	var list Diagnostics
	if errors.As(err, &list) {
		for i := range list {
			b.blameCaller(&list[i])
		}
		return nil, list
	}
	return b.m, nil
}

// blameCaller moves an error from the front end's source to the Go call that built it.
func (b *Builder) blameCaller(d *Diagnostic) {
	if caller, ok := b.callers[d.place]; ok {
		d.Notes = slices.Insert(d.Notes, 0, Diagnostic{
			Severity: SeverityNote, Position: d.Position, Message: "while building this",
		})
		d.Position = Position{File: caller.File, Line: caller.Line}
		d.place = 0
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

func failedBuilder() *Builder {
	b := new(Builder)
	b.start()
	b.failf("the Builder is nil")
	return b
}

// calledFrom sets the position. A call from this package keeps that of the user's call in progress.
func (b *Builder) calledFrom(caller *callsite.Site) {
	if b.err != nil {
		return
	}
	if b.symbols == nil {
		b.start()
	}
	sources := b.m.Sources
	switch {
	case strings.HasPrefix(caller.Function, ownFunctions):
	case b.source == Position{}:
		if b.pos = b.places[caller]; b.pos == 0 {
			b.pos = sources.addPosition(Position{File: caller.File, Line: caller.Line})
			b.places[caller] = b.pos
		}
	case b.callers[b.pos] != caller || sources.Position(b.pos) != b.source:
		// Each Go call needs its own Pos, and addPosition would share the last one.
		b.pos = firstSupplied + Pos(len(sources.supplied))
		sources.supplied = append(sources.supplied, b.source)
		b.callers[b.pos] = caller
	}
}

var ownFunctions = reflect.TypeFor[Builder]().PkgPath() + "."

func (b *Builder) failf(format string, args ...any) {
	if b.err == nil {
		b.err = b.m.Sources.Errorf(b.pos, format, args...)
	}
}

// require reports whether building can go on: that holds is true, and nothing went wrong before.
func (b *Builder) require(holds bool, misuse string) bool {
	if !holds {
		b.failf("%s", misuse)
	}
	return b.err == nil
}

func (b *Builder) requireType(t Type) bool {
	if !t.valid() {
		b.failf("Type(%d) is not the type of a value", uint8(t))
	}
	return b.err == nil
}

// Symbol is the address of a procedure or data label. It may be defined before or after; a name
// that the module never defines belongs to a C library, a Go function or another module.
//
// A name is one that text could write: letters, digits and _ . $ @, and no keyword or register.
func (b *Builder) Symbol(name string) Value {
	b = b.enter()
	return b.address(b.symbol(name))
}

func (b *Builder) address(id SymbolID) Value { return Value{module: b, leaf: SymbolExpr(id)} }

func (b *Builder) symbol(name string) SymbolID {
	id := b.symbols[name]
	if id == 0 && !isName(name) {
		b.failf("%q cannot be the name of a symbol", name)
	}
	if id == 0 && b.err == nil {
		id = b.addSymbol(Symbol{Name: name})
		b.symbols[name] = id
	}
	return id
}

func (b *Builder) addSymbol(s Symbol) SymbolID {
	s.Pos = b.pos
	b.m.Symbols = append(b.m.Symbols, s)
	return SymbolID(len(b.m.Symbols) - 1)
}

// define gives a symbol its definition, and reports whether it could.
func (b *Builder) define(id SymbolID, kind SymbolKind, index int) bool {
	if b.err != nil {
		return false
	}
	s := &b.m.Symbols[id]
	if s.Kind != External {
		report := Reporter{Sources: b.m.Sources}
		report.Errorf(b.pos, "'%s' is defined twice", s.Name)
		report.Notef(s.Pos, "first defined here")
		b.err = report.Err()
		return false
	}
	s.Kind, s.Index, s.Pos = kind, int32(index), b.pos
	return true
}

// Static hides a procedure or data label, already defined, from other modules.
func (b *Builder) Static(symbol Value) {
	b = b.enter()
	if b.require(symbol.module == b && symbol.leaf.Kind == ExprSymbol, "Static needs a symbol of this module") {
		s := &b.m.Symbols[symbol.leaf.Symbol()]
		s.Static = b.require(s.Kind != External, "Static needs a symbol that is defined")
	}
}

// Signature declares a type of code pointers, for [ProcBuilder.Declare] and for delegates.
func (b *Builder) Signature(name string, params, results []Type) SignatureID {
	b = b.enter()
	return b.signature(name, params, results)
}

func (b *Builder) signature(name string, params, results []Type) SignatureID {
	if !b.require(allValid(params) && allValid(results), "a signature holds only the types of values") {
		return 0
	}
	b.m.Signatures = append(b.m.Signatures, Signature{name, slices.Clone(params), slices.Clone(results), b.pos})
	return SignatureID(len(b.m.Signatures))
}

func (b *Builder) requireSignature(id SignatureID) bool {
	return b.require(within(id-1, b.m.Signatures), "the signature is not one of this module")
}

// checked turns the first problem that the checker has found into the builder's error.
func (b *Builder) checked() bool {
	if problems := b.checker.problems; len(problems) > 0 {
		b.failf("%s", problems[0].text)
	}
	return b.err == nil
}
