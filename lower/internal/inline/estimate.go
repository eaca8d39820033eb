package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A callee often comes to far less than its size once its arguments are known. The estimator walks it in
// order with what a call passes, folds what that decides, and counts only the blocks that are still reached:
//
//	emit(op, x) { switch (op) { case 0: ... case 1: ... } }      call emit(1, y)  costs one case

// What an argument saves each time that it is used, in instructions.
const (
	foldedBranch   = 2
	foldedDivisor  = 10
	knownTarget    = 10
	promotedAccess = 2 // of a reserve, in the callee and again in the caller

	mostRepeats  = 8    // that a loop of the callee is taken to make
	mostExamined = 4000 // values, beyond which a callee is not walked
)

// knowledge is what the walk knows of a value.
type knowledge struct {
	kind valueKind
	bits uint64
}

type valueKind uint8

const (
	unknown valueKind = iota
	constant
	symbol  // the address of one
	reserve // an address in one of the caller's
)

// estimator holds scratch space.
type estimator struct {
	callee *Body
	values []knowledge
	blocks []walkedBlock

	size    int32 // weighted
	bonus   float32
	repeats float32 // of the present block
	returns bool
	// What is saved, and how many accesses go, if the caller's reserves become variables.
	reserveBonus    float32
	reserveAccesses int32
	reserveEscapes  bool
}

type walkedBlock struct {
	reached bool
	only    ssa.BlockID // the successor that a folded branch takes, or NoBlock
}

// estimate gives the size of a callee at a call in f, and what is saved there besides the call itself. It
// stops early with some size that is over the limit.
func (e *estimator) estimate(f *ssa.Func, call *ssa.Value, callee *Body, limit int32) (size int32, bonus float32) {
	if !e.bind(f, call, callee) {
		return callee.size, 0
	}
	if !e.walk(limit) {
		return limit + 1, 0
	}
	size = min(1+e.size/warmWeight, callee.size)
	if e.reserveEscapes {
		return size, e.bonus
	}
	return size - e.reserveAccesses, e.bonus + e.reserveBonus
}

// mayReturn reports whether the arguments of a call leave a body any way to a return of its own.
func (e *estimator) mayReturn(f *ssa.Func, call *ssa.Value, callee *Body) bool {
	return !e.bind(f, call, callee) || !e.walk(callee.size) || e.returns
}

// bind reports whether anything is known of the arguments.
func (e *estimator) bind(f *ssa.Func, call *ssa.Value, callee *Body) bool {
	isKnown := func(arg ssa.ID) bool { return knowledgeOf(f, arg).kind != unknown }
	if len(callee.Values) > mostExamined || !slices.ContainsFunc(f.Args(call)[1:], isKnown) {
		return false
	}
	*e = estimator{callee: callee, values: grow.Cleared(e.values, len(callee.Values)), blocks: grow.Cleared(e.blocks, len(callee.Blocks))}
	for _, id := range parameters(callee.Func) {
		e.values[id] = knowledgeOf(f, f.Operand(call, portOf(&callee.Values[id])))
	}
	return true
}

func knowledgeOf(f *ssa.Func, id ssa.ID) knowledge {
	switch v := &f.Values[f.Resolve(id)]; {
	case v.Op == ssa.Const:
		return knowledge{constant, uint64(v.Aux)}
	case v.Op == ssa.Symbol:
		return knowledge{kind: symbol}
	case v.Op == ssa.BaseAddress && v.Base == ssa.BaseSp:
		return knowledge{kind: reserve}
	}
	return knowledge{}
}

func (e *estimator) known(id ssa.ID) knowledge {
	if v := &e.callee.Values[id]; v.Op == ssa.Const {
		return knowledge{constant, uint64(v.Aux)}
	}
	return e.values[id]
}

// walk reports whether it came to the end within the limit.
func (e *estimator) walk(limit int32) bool {
	f := e.callee.Func
	e.blocks[0].reached = true
	for id := range ssa.BlockID(len(f.Blocks)) {
		if !e.blocks[id].reached {
			continue
		}
		b, size := &f.Blocks[id], int32(0)
		e.repeats = min(frequencyOf(b), mostRepeats)
		for _, phi := range b.Phis {
			e.values[phi] = e.merge(id, f.Args(&f.Values[phi]))
		}
		for _, value := range b.Code {
			if e.isPlainArithmetic(&f.Values[value]) {
				size++
			} else {
				size += e.visit(value)
			}
		}
		size += e.follow(id)
		e.size += weighted(size, b)
		if e.size/warmWeight-e.reserveAccesses > limit {
			return false
		}
	}
	return true
}

// merge gives what all the edges that may be taken bring to a phi.
func (e *estimator) merge(id ssa.BlockID, args []ssa.ID) (common knowledge) {
	first := true
	for i, pred := range e.callee.Blocks[id].Preds {
		from := e.blocks[pred]
		if pred < id && (!from.reached || from.only != ssa.NoBlock && from.only != id) {
			continue
		}
		known := e.known(args[i])
		if known.kind == reserve {
			e.reserveEscapes = true
		}
		if first {
			common, first = known, false
		} else if known != common {
			common = knowledge{}
		}
	}
	return common
}

func (e *estimator) save(instructions float32) { e.bonus += float32(instructions * e.repeats) }

// isPlainArithmetic is a quick test for the commonest value, an operation with no operand that the call tells of.
func (e *estimator) isPlainArithmetic(v *ssa.Value) bool {
	if !v.Op.IsLanguageOp() {
		return false
	}
	return e.values[v.Args[0]].kind == unknown && e.values[v.Args[1]].kind == unknown && e.values[v.Args[2]].kind == unknown
}

// visit returns the size that is left of a value.
func (e *estimator) visit(id ssa.ID) int32 {
	f := e.callee.Func
	v := &f.Values[id]
	args := f.Args(v)
	switch {
	case v.Op == ssa.Result:
		return 0
	case v.Op == ssa.Return:
		e.returns = true
	case v.Op == ssa.ToPtr || v.Op == ssa.ToWord:
		e.values[id] = e.known(args[0])
	case v.Op.IsLanguageOp() && e.fold(id):
		e.save(1)
		return 0
	case v.Op.IsDivision() && e.values[args[len(args)-1]].kind == constant:
		e.save(foldedDivisor)
	case isSite(f, v) && e.values[args[0]].kind == symbol:
		e.save(knownTarget)
	case (v.Op == ssa.Load || v.Op == ssa.Store) && e.values[v.Address()].kind == reserve:
		e.reserveBonus += float32(promotedAccess * e.repeats)
		e.reserveAccesses++
		args = args[:len(args)-1]
	}
	for _, arg := range args {
		e.reserveEscapes = e.reserveEscapes || e.values[arg].kind == reserve
	}
	return sizeOf(f, v)
}

// fold reports whether an operation goes.
func (e *estimator) fold(id ssa.ID) bool {
	f := e.callee.Func
	v := &f.Values[id]
	var operands [3]knowledge
	allConstant := true
	for i, arg := range f.Args(v) {
		operands[i] = e.known(arg)
		allConstant = allConstant && operands[i].kind == constant
	}
	x, y := operands[0], operands[1]
	isAddress := x.kind == symbol || x.kind == reserve
	switch {
	case allConstant:
		bits, ok := v.Op.Eval(v.Type, v.OperandType(), x.bits, y.bits, operands[2].bits)
		if ok {
			e.values[id] = knowledge{constant, bits}
		}
		return ok
	case isAddress && y.kind == constant && v.Op == ir.Add:
		e.values[id] = x
	case isAddress && y == knowledge{kind: constant} && v.Op == ir.Eq:
		e.values[id] = knowledge{constant, 0}
	case isAddress && y == knowledge{kind: constant} && v.Op == ir.Ne:
		e.values[id] = knowledge{constant, 1}
	default:
		return v.Op == ir.Select && x.kind == constant
	}
	return true
}

// follow marks the successors that a block may go to, and returns the size that is left of its branch.
func (e *estimator) follow(id ssa.BlockID) int32 {
	b, only := &e.callee.Blocks[id], ssa.NoBlock
	switch control := e.values[b.Control]; {
	case control.kind == constant:
		only = b.SuccessorFor(control.bits)
	case control.kind != unknown && b.Kind == ssa.If:
		only = b.Succs[0]
	}
	e.blocks[id].only = only
	if only != ssa.NoBlock {
		e.blocks[only].reached = true
		e.save(foldedBranch)
		return 0
	}
	for _, succ := range b.Succs {
		e.blocks[succ].reached = true
	}
	return branchSize(b)
}
