package cmm

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/callsite"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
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
	symbols   map[string]ir.SymbolID
	delegates map[SignatureID]*delegateType
	typer     ir.Typer
	err       error

	source  Position         // of the front end, if it gave one
	pos     ir.Pos           // of the call in progress
	lines   int              // counts the changes of source's line
	callers []*callsite.Site // the Go calls that have a source, as Sources.supplied is indexed
	places  []ir.Pos         // of those that have none, by their ID

	owner       owner
	procs       []*ProcBuilder
	objectTypes []*ObjectType
	valueLists  grow.Arena[Value]
	exprLists   grow.Arena[ir.ExprID]
	localLists  grow.Arena[ir.LocalID]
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
	b.typer, b.owner.module = ir.NewTyper(b.m), b
	b.symbols, b.delegates = map[string]ir.SymbolID{}, map[SignatureID]*delegateType{}
	if b.m.Sources == nil {
		b.m.Sources = new(ir.Sources)
	}
	if len(b.m.Symbols) == 0 {
		b.m.Symbols = make([]ir.Symbol, 1, 8)
	}
	for id, s := range b.m.Symbols {
		if s.Name != "" && (!s.Static || b.symbols[s.Name] == 0) {
			b.symbols[s.Name] = ir.SymbolID(id)
		}
	}
}

// Finish checks the module and returns it. The error is [Diagnostics]. After Finish the builder
// does nothing more.
func (b *Builder) Finish() (*Module, error) {
	b = b.enter()
	err := b.err
	if err == nil {
		err = b.check()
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

func (b *Builder) check() error {
	report := ir.Reporter{Sources: b.m.Sources}
	b.finishObjectTypes()
	if len(b.objectTypes) > 0 {
		b.describeObjectTypes()
	}
	for _, f := range b.procs {
		f.checkObjects(&report)
		f.insertLateAssignments()
	}
	if err := cmp.Or(report.Err(), ir.Check(b.m)); err != nil {
		return err
	}
	var graph flowGraph
	for _, f := range b.procs {
		f.checkUses(&graph, &report)
	}
	return report.Err()
}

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
	if !t.CanBeHeld() {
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

// ThreadLocalSymbol is [Builder.Symbol] for thread-local data, such as that of a C library or of another module.
// Each use gives the address of the running OS thread's copy.
func (b *Builder) ThreadLocalSymbol(name string) Value {
	b = b.enter()
	id := b.symbol(name)
	if s := &b.m.Symbols[id]; s.Kind != ir.External && !s.ThreadLocal {
		b.failf("'%s' is not thread-local", name)
	} else if b.err == nil {
		s.ThreadLocal = true
	}
	return b.address(id)
}

// StaticName returns a new name for a procedure or label that other modules do not see. It is made
// from hint, which may be any text, and ends in "_info" if hint does.
func (b *Builder) StaticName(hint string) string {
	b = b.enter()
	stem, isInfo := strings.CutSuffix(hint, ir.InfoSuffix)
	stem = strings.Map(ir.NameRune, stem)
	if !ir.IsName(stem + ".") {
		stem = "_" + stem
	}
	for n := len(b.m.Symbols); ; n++ {
		name := stem + "." + strconv.Itoa(n)
		if isInfo {
			name += ir.InfoSuffix
		}
		if b.symbols[name] == 0 {
			b.symbols[name] = b.addSymbol(ir.Symbol{Name: name, Static: true})
			return name
		}
	}
}

func (b *Builder) address(id ir.SymbolID) Value {
	return Value{owner: &b.owner, payload: uint64(id), form: form{kind: ir.ExprSymbol, typ: I64}}
}

func (b *Builder) symbol(name string) ir.SymbolID {
	id := b.symbols[name]
	if id == 0 && !ir.IsName(name) {
		b.failf("%q cannot be the name of a symbol", name)
	}
	if id == 0 && b.err == nil {
		id = b.addSymbol(ir.Symbol{Name: name})
		b.symbols[name] = id
	}
	return id
}

func (b *Builder) addSymbol(s ir.Symbol) ir.SymbolID {
	s.Pos = b.pos
	b.m.Symbols = append(b.m.Symbols, s)
	return ir.SymbolID(len(b.m.Symbols) - 1)
}

// define gives a symbol its definition, and reports whether it could.
func (b *Builder) define(id ir.SymbolID, kind ir.SymbolKind, index int) bool {
	if b.err != nil {
		return false
	}
	s := &b.m.Symbols[id]
	if s.Kind != ir.External {
		report := ir.Reporter{Sources: b.m.Sources}
		report.Errorf(b.pos, "'%s' is defined twice", s.Name)
		report.Notef(s.Pos, "first defined here")
		b.err = report.Err()
		return false
	}
	if s.ThreadLocal && (kind != ir.DataSymbol || b.m.Data[index].Section != ThreadLocal) {
		b.failf("'%s' was declared thread-local", s.Name)
		return false
	}
	s.Kind, s.Index, s.Pos = kind, int32(index), b.pos
	return true
}

// Static hides a procedure or data label, already defined, from other modules.
func (b *Builder) Static(symbol Value) {
	b = b.enter()
	if b.require(symbol.owner == &b.owner && symbol.form.kind == ir.ExprSymbol, "Static needs a symbol of this module") {
		s := &b.m.Symbols[symbol.symbol()]
		s.Static = b.require(s.Kind != ir.External, "Static needs a symbol that is defined")
	}
}

// Signature declares a type of code pointers, for [ProcBuilder.Declare] and for delegates.
func (b *Builder) Signature(name string, params, results []Type) SignatureID {
	b = b.enter()
	return b.signature(name, params, results)
}

func (b *Builder) signature(name string, params, results []Type) SignatureID {
	if !b.require(ir.AllValid(params) && ir.AllValid(results), "a signature holds only the types of values") {
		return 0
	}
	b.m.Signatures = append(b.m.Signatures, ir.Signature{
		Name: name, Params: slices.Clone(params), Results: slices.Clone(results), Pos: b.pos,
	})
	return SignatureID(len(b.m.Signatures))
}

func (b *Builder) requireSignature(id SignatureID) bool {
	return b.require(id > 0 && int(id) <= len(b.m.Signatures), "the signature is not one of this module")
}

// checked turns the first mistake that the typer has found into the builder's error.
func (b *Builder) checked() bool {
	if err := b.typer.Err(); err != nil {
		b.failf("%v", err)
	}
	return b.err == nil
}
