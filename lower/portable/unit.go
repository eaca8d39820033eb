package portable

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Input is an optimised module.
type Input struct {
	Module *ir.Module
	Procs  []*Proc // by index in the module; nil for one that is not needed
	Data   []*ir.Data
	// Sealed says that no procedure can see the stack, and that other Cmm code calls none but Main.
	Sealed bool
	Main   ir.SymbolID
	// HasDeepStack says that all of its code runs on a C stack that is as good as the Cmm stack.
	HasDeepStack bool
}

// Proc is a procedure whose conventions have not been lowered.
type Proc struct {
	*ssa.Func
	// MayShowStack is set if it, or anything that it may call, needs frames on the Cmm stack.
	MayShowStack bool
	// NeverWaits marks the headers of the loops that need not read memory afresh.
	NeverWaits                      map[ssa.BlockID]bool
	CheckHandler, SavingPollHandler ir.SymbolID

	style       style
	out         *Func
	descriptors *Object
}

// Part is a module that has been lowered, and is yet to be linked.
type Part struct {
	// Symbols has an entry for each of Module's, which is nil if nothing needs it.
	Symbols []*Symbol
	Module  *ir.Module
	blocks  []dataBlock
	// UsesDeepStack is set if the part relies on [Input.HasDeepStack].
	UsesDeepStack bool
}

type unit struct {
	Input
	symbols        []*Symbol
	isAddressTaken []bool // by symbol
	run, trap      *Func
	messages       map[string]*Symbol
	changesMode    bool // the program names a function that sets the rounding mode
	errors         ir.Reporter
}

// Lower returns the functions and objects of a module, or says what C cannot express.
func Lower(input Input) (*Part, error) {
	m := input.Module
	u := &unit{
		Input: input, symbols: make([]*Symbol, len(m.Symbols)), isAddressTaken: make([]bool, len(m.Symbols)),
		run: newRun(), trap: newTrap(), messages: map[string]*Symbol{}, errors: ir.Reporter{Sources: m.Sources},
	}
	u.declareImports()
	u.findAddressUses()
	u.chooseStyles()
	part := &Part{Symbols: u.symbols, Module: m}
	for _, p := range u.Procs {
		if p != nil {
			u.declare(p)
			part.UsesDeepStack = part.UsesDeepStack || u.HasDeepStack && (p.style == direct || p.style == trampolined)
		}
	}
	part.blocks = u.layOutData()
	u.defineLocators()
	for _, p := range u.Procs {
		if p != nil {
			u.define(p)
		}
	}
	if u.Sealed {
		main := u.Procs[m.Symbols[u.Main].Index]
		u.symbols[u.Main] = addDescriptor(&Object{Name: "main", Align: ir.WordSize}, nil, u.adaptor(main, false), 0)
	}
	return part, u.errors.Err()
}

func (u *unit) declareImports() {
	for id, s := range u.Module.Symbols {
		if id != 0 && s.Kind == ir.External {
			u.symbols[id] = &Symbol{Name: s.Name, InLibrary: s.Static, Weak: s.Weak, ThreadLocal: s.ThreadLocal}
			u.changesMode = u.changesMode || libc.Is(s.Name, libc.ChangesRounding)
		}
	}
}

func (u *unit) findAddressUses() {
	for _, p := range u.Procs {
		if p != nil {
			EachSymbol(p.Func, func(id ir.SymbolID, isCalled bool) { u.isAddressTaken[id] = u.isAddressTaken[id] || !isCalled })
		}
	}
	for _, data := range u.Data {
		for _, item := range data.Items {
			if item.Kind == ir.ItemAddress {
				u.isAddressTaken[item.Symbol] = true
			}
		}
	}
}

// EachSymbol visits each use of a symbol in f, and says whether it is the target of a call or a jump.
func EachSymbol(f *ssa.Func, visit func(id ir.SymbolID, isCalled bool)) {
	use := func(id ssa.ID, isCalled bool) {
		if v := &f.Values[id]; v.Op == ssa.Symbol {
			visit(v.Symbol(), isCalled)
		}
	}
	for _, block := range f.Order {
		b := &f.Blocks[block]
		use(b.Control, false)
		for _, id := range slices.Concat(b.Phis, b.Code) {
			v := &f.Values[id]
			for i, arg := range f.Args(v) {
				use(arg, i == 0 && (v.Op == ssa.Call || v.Op == ssa.Jump))
			}
			if v.Op == ssa.Call {
				use(f.Calls[v.Aux].Word, false)
			}
		}
	}
}

// declare gives a procedure its symbols, and a function that has no body yet.
func (u *unit) declare(p *Proc) {
	source := p.Proc
	name := u.Module.Symbols[source.Symbol].Name
	if len(source.Addressed) > 0 {
		row := &Object{Name: name, Size: int64(len(source.Addressed)) * ssa.LabelSpacing, Align: ir.WordSize}
		for i, a := range source.Addressed {
			u.symbols[a.Symbol] = &Symbol{Object: row, Offset: int64(i) * ssa.LabelSpacing}
		}
	}

	p.descriptors = &Object{Name: name, Align: ir.WordSize}
	var table []byte
	if source.Info != nil {
		table = frame.InfoTable(source.Info)
	}
	switch {
	case p.style == simpleEntry:
		p.out = newCFunction(name, p)
		u.symbols[source.Symbol] = &Symbol{Func: p.out}
	case source.Style == ir.CEntry:
		p.out = newStep(name)
		u.symbols[source.Symbol] = &Symbol{Func: u.wrapper(name, p, addDescriptor(p.descriptors, nil, p.out, 0))}
	case p.style == direct:
		types := []ir.Type{ir.I64}
		for _, param := range source.Params {
			types = append(types, wordType(source.Locals[param].Type))
		}
		p.out = newFunc(name, ir.I64, types...)
		u.symbols[source.Symbol] = addDescriptor(p.descriptors, table, u.adaptor(p, u.Sealed), 0)
	default:
		p.out = newStep(name)
		u.symbols[source.Symbol] = addDescriptor(p.descriptors, table, p.out, 0)
	}
	p.out.Cold = source.Hints.Has(ir.Cold)
}

func addDescriptor(o *Object, table []byte, step *Func, number int) *Symbol {
	o.addBytes(table)
	s := &Symbol{Object: o, Offset: o.Size}
	o.addAddress(&Symbol{Func: step}, 0)
	o.addNumber(uint64(number), descriptorSize-pointNumberAt)
	return s
}

func (u *unit) defineLocators() {
	for id, s := range u.Module.Symbols {
		if s.Locates != 0 && u.symbols[s.Locates] != nil {
			b := builder{out: newFunc(s.Name, ir.I64)}
			b.ret(addressOf(u.symbols[s.Locates]))
			// The fence keeps the address from being used again after the thread has moved to another OS thread.
			b.out.Body = slices.Insert(b.out.Body, 0, Stmt{Kind: Fence, Order: ir.Relaxed})
			u.symbols[id] = &Symbol{Func: b.out}
		}
	}
}

// message is the address of the report of a trap, and its length.
func (u *unit) message(p *ir.Proc, stmt int32, trap ir.Trap) (text, length *Expr) {
	symbol := p.Symbol
	if stmt != ssa.NoStmt && p.Stmts[stmt].Inlined != 0 {
		symbol = p.Inlined[p.Stmts[stmt].Inlined-1].Callee
	}
	name := u.Module.Symbols[symbol].Name
	if shown := u.Module.Proc(symbol); shown != nil && shown.Display != "" {
		name = shown.Display
	}
	at := u.Module.Sources.Position(posOf(p, stmt))
	report := fmt.Sprintf("%s:%d: error: %s in %s\n", at.File, at.Line, trap, name)
	if u.messages[report] == nil {
		o := &Object{Name: "message", Align: 1}
		o.addBytes([]byte(report))
		u.messages[report] = &Symbol{Object: o}
	}
	return addressOf(u.messages[report]), constant(ir.I32, uint64(len(report)))
}

func posOf(p *ir.Proc, stmt int32) ir.Pos {
	if stmt == ssa.NoStmt || p.Stmts[stmt].Pos == 0 {
		return p.Pos
	}
	return p.Stmts[stmt].Pos
}
