// Package construct turns a procedure, checked and with its primitives expanded, into SSA form.
//
// It makes the control-flow graph, places the phis that are live, and then translates the blocks
// in a walk of the dominator tree. It knows no calling convention: see [ssa.CallSite].
package construct

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/touch"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Builder holds scratch space that is reused from one procedure to the next.
type Builder struct {
	Options
	f *ssa.Func
	p *ir.Proc

	spans       []span // by block
	labelBlock  []ssa.BlockID
	succIndex   []int32
	scopes      []scope
	named       ir.RegSet // the argument registers that the procedure names, with Dn as Fn
	threaded    ir.RegSet // the values that every call and exit passes on, whatever it names
	phis        phiPlacer
	touches     touch.Toucher
	quietNest   []ssa.LoopID // by loop: the largest quiet loop that it is in, or 0
	fencesNests bool
	followsNest []bool // by block: see findHeldRoom
	fromHp      []bool // by local
	hasPointers bool

	current  []ssa.ID // by variable
	undo     []binding
	open     []openBlock
	preorder []ssa.BlockID

	block     ssa.BlockID
	stmt      int32
	scope     int32
	stmtStart ssa.ID // the first value made for the present statement

	operands   []operand
	frameWords []ssa.ID
	params     []abi.Port

	assignments [][]assignment // by block, if values are to be named
}

// variable is a local, or after the locals a global register that is an SSA value.
type variable int32

type binding struct {
	variable variable
	value    ssa.ID
}

// openBlock is a block whose subtree of the dominator tree is being translated.
type openBlock struct {
	last int32
	undo int
}

// Options says what to add to a procedure.
type Options struct {
	ShowLocals  bool        // each assignment also stores the local where a debugger can find it
	NameValues  bool        // fill ssa.Func.Namings
	PollHandler ir.SymbolID // if set, each iteration of a loop ends with a poll that calls it
	// ForInlining touches what is passed and returned, since the call may go. It also threads Hp and SpLim
	// through every call, so that callers and callees agree, until ReclaimRegisters.
	ForInlining bool
}

// Build fills f, which has been reset for its procedure.
func (b *Builder) Build(f *ssa.Func, options Options) {
	b.f = f
	b.p = f.Proc
	b.Options = options
	named := b.surveyRegisters()
	b.hasPointers = slices.ContainsFunc(b.p.Locals, func(l ir.Local) bool { return l.Type == ir.GCPtr })
	b.makeBlocks()
	f.AnalyzeEdges()
	b.lendRegisters(named)
	b.findQuietLoops(named)
	b.placePhis()
	b.findHeldRoom(named)

	b.current = grow.Cleared(b.current, b.variables())
	b.undo, b.open = b.undo[:0], b.open[:0]
	if b.NameValues {
		b.assignments = make([][]assignment, len(f.Blocks))
	}
	b.preorder = grow.Cleared(b.preorder, len(f.Order))
	for _, id := range f.Order {
		first, _ := f.Blocks[id].DominatorSpan()
		b.preorder[first] = id
	}
	for _, id := range b.preorder {
		b.enter(id)
		b.translateBlock()
		b.fillSuccessorPhis()
	}
	if b.NameValues {
		b.nameValues()
	}
	b.touches.Finish(f, b.quietNest)
	f.EstimateFrequencies()
}

func (b *Builder) variables() int { return len(b.p.Locals) + int(ir.D1) }

func (b *Builder) registerVariable(r ir.Reg) variable {
	return variable(len(b.p.Locals)) + variable(canonical(r))
}

// canonical gives Dn the name Fn, since they are one register.
func canonical(r ir.Reg) ir.Reg {
	if r.Type() == ir.F64 {
		return ir.F1 + ir.Reg(r.ArgIndex())
	}
	return r
}

// typeOf is the type of a variable's phis.
func (b *Builder) typeOf(v variable) ir.Type {
	if int(v) >= len(b.p.Locals) {
		if r := ir.Reg(int(v) - len(b.p.Locals)); r.Type().IsFloat() {
			return ir.F64
		}
		return ir.I64
	}
	if t := b.p.Locals[v].Type; t != ir.GCPtr {
		return wholeRegister(t)
	}
	return ir.GCPtr
}

// baseOf gives the base of a register that is never an SSA value.
func baseOf(r ir.Reg) ssa.Base {
	switch r {
	case ir.Sp:
		return ssa.BaseSp
	case ir.BaseReg:
		return ssa.BaseRegTable
	case ir.MachSp:
		return ssa.BaseMachSp
	}
	return ssa.NoBase
}

// surveyRegisters finds the global registers that the procedure names, and starts its frame.
func (b *Builder) surveyRegisters() (named ir.RegSet) {
	p, frame := b.p, &b.f.Frame
	stackParams := 0 // as a procedure sees them that names Sp
	if p.Style != ir.CEntry {
		stackParams = ir.CmmPlacement.StackWordsOfLocals(p, p.Params)
	}
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprReg {
			named = named.With(e.Reg())
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtSetReg:
			named = named.With(s.Reg())
			b.f.Globals.Assigned = b.f.Globals.Assigned.With(s.Reg())
			frame.MovesSp = frame.MovesSp || s.Reg() == ir.Sp
		case ir.StmtRawJump:
			named |= p.Calls[s.Index].Live
			if stackParams+len(p.Fields) > 0 { // it passes on the incoming stack, which must stay whole
				named = named.With(ir.Sp)
			}
		}
	}
	frame.Explicit = named.Has(ir.Sp) || p.Style == ir.CEntry
	frame.ReturnAddress = int32(len(p.Fields)) * ir.WordSize
	if frame.Explicit {
		frame.ReturnAddress += int32(stackParams) * ir.WordSize
	}
	b.named = canonicalSet(named)
	// Nothing says which of the named registers hold pointers, so only a runtime that pins can poll.
	pins := b.PollHandler != 0 && p.Layout.SavingPollHandler != ""
	if frame.MovesSp || !pins && (frame.Explicit || b.named != 0) {
		b.PollHandler = 0
	}
	frame.SavingPolls = pins && b.PollHandler != 0
	b.f.Globals.Named, b.f.PollHandler = named, b.PollHandler
	if b.ShowLocals {
		frame.LocalWords = int32(len(p.Locals))
	}
	return named
}

// canonicalSet keeps the argument registers of a set, each under its canonical name.
func canonicalSet(set ir.RegSet) (canonicals ir.RegSet) {
	for r := range set.All {
		if r.IsArg() {
			canonicals = canonicals.With(canonical(r))
		}
	}
	return canonicals
}

// enter restores the variables as they stood at the end of the block's dominator.
func (b *Builder) enter(id ssa.BlockID) {
	block := &b.f.Blocks[id]
	first, last := block.DominatorSpan()
	for len(b.open) > 0 && b.open[len(b.open)-1].last < first {
		keep := b.open[len(b.open)-1].undo
		for i := len(b.undo) - 1; i >= keep; i-- {
			b.current[b.undo[i].variable] = b.undo[i].value
		}
		b.undo, b.open = b.undo[:keep], b.open[:len(b.open)-1]
	}
	b.open = append(b.open, openBlock{last, len(b.undo)})
	b.block, b.scope = id, b.spans[id].scope
	for _, phi := range block.Phis {
		b.bind(b.phis.variableOf(phi), phi)
	}
}

func (b *Builder) bind(v variable, value ssa.ID) {
	b.undo = append(b.undo, binding{v, b.current[v]})
	b.current[v] = value
}

// value gives a variable's value; one that nothing has assigned is 0.
func (b *Builder) value(v variable) ssa.ID {
	if id := b.current[v]; id != 0 {
		return id
	}
	return b.f.Const(b.typeOf(v), 0)
}

func (b *Builder) readLocal(local ir.LocalID) ssa.ID {
	id := b.value(variable(local))
	if b.f.Values[id].Type == ir.GCPtr {
		return b.add(ssa.Value{Op: ssa.ToWord, Type: ir.I64, Args: [3]ssa.ID{id}})
	}
	return id
}

func (b *Builder) assign(local ir.LocalID, id ssa.ID) {
	t := b.p.Locals[local].Type
	if b.ShowLocals && !t.IsVector() {
		b.storeAt(ssa.BaseLocals, int32(local)*ir.WordSize, t, id)
	}
	if t == ir.GCPtr {
		id = b.add(ssa.Value{Op: ssa.ToPtr, Type: ir.GCPtr, Args: [3]ssa.ID{id}})
	}
	if b.NameValues {
		b.noteAssignment(local, id)
	}
	b.bind(variable(local), id)
}

// add appends v to the present block.
func (b *Builder) add(v ssa.Value) ssa.ID {
	v.Stmt = b.stmt
	return b.f.Append(b.block, v)
}

func (b *Builder) touch(id ssa.ID) {
	if b.hasPointers {
		b.touches.Touch(id)
	}
}
