package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// What lives across a call such as setjmp is copied to volatile variables first, and back after every return. In a
// standard procedure the copies of pointers lie in the frame instead, where the collector updates them.
//
// The C frame that called setjmp must last. So a step with such a call does not leave when it calls a procedure: it
// starts a run of its own, and says in the machine which return it awaits. That return ends the run.

// copiedPointer is a value that lives across a call that returns twice.
type copiedPointer struct{ call, value ssa.ID }

func (l *lowerer) findCopies() {
	hasFrame := l.style == standard && !l.Frame.MovesSp && l.source().Style != ir.CEntry
	for _, block := range l.Order {
		for _, call := range l.Blocks[block].Code {
			if v := &l.Values[call]; v.Op != ssa.Call || !l.CallsC(v) {
				continue
			}
			l.frames.callsSetjmp = true
			for _, id := range l.saved[call] {
				if hasFrame && l.Values[id].Type == ir.GCPtr {
					l.frames.copies = append(l.frames.copies, copiedPointer{call, id})
				}
			}
		}
	}
}

// copyAt is the offset from sp of one of the copies. They start under all scopes, and under the parameters.
func (l *lowerer) copyAt(index int) int64 {
	return int64(l.Frame.Low) - l.frames.stackParams - int64(index+1)*ir.WordSize
}

// clearCopies keeps a collection that comes before the copying from finding garbage.
func (l *lowerer) clearCopies() {
	for i := range l.frames.copies {
		l.store(plus(read(l.sp), l.copyAt(i)), word(0))
	}
}

func (l *lowerer) callReturningTwice(call ssa.ID, results []ssa.ID) {
	v := &l.Values[call]
	if l.source().Layout.IsThreads() && l.frames.returnPoints > 0 { // each switch of threads could strand a C frame
		l.refuse("setjmp in a procedure of a thread that calls Cmm")
	}
	copies := map[ssa.ID]*Expr{}
	for i, c := range l.frames.copies {
		if c.call == call {
			copies[c.value] = load(ir.I64, plus(read(l.sp), l.copyAt(i)))
			l.store(copies[c.value].Args[0], l.get(c.value))
		}
	}
	for _, id := range l.saved[call] {
		if copies[id] == nil {
			copies[id] = l.holdVolatile(l.get(id))
		}
	}
	sp := l.holdVolatile(read(l.sp))
	l.passGlobals(v)
	kept := []int64{baseRegAt, spLimAt, awaitedFrameAt, awaitedAddressAt}
	var words []*Expr
	for _, offset := range kept {
		words = append(words, l.holdVolatile(load(ir.I64, l.register(offset))))
	}

	given := l.callC(v, results)
	l.assign(l.sp, sp)
	for i, offset := range kept {
		l.store(l.register(offset), words[i])
	}
	for _, id := range l.saved[call] {
		l.set(id, copies[id])
	}
	l.receive(results, nil, given)
	l.loadBaseReg()
}

// runNested calls a procedure that is to return to a point, with Sp at an address. Any other return to that point,
// which must come from another stack, goes on in a new C frame.
func (l *lowerer) runNested(resume Label, point, spAfter, to, sp, r1 *Expr) {
	awaitedFrame, awaitedAddress := l.register(awaitedFrameAt), l.register(awaitedAddressAt)
	outerFrame, outerAddress := l.hold(load(ir.I64, awaitedFrame)), l.hold(load(ir.I64, awaitedAddress))
	l.store(awaitedFrame, spAfter)
	l.store(awaitedAddress, point)
	l.call(ir.Void, Callee{}, function(l.unit.run), l.machine, to, sp, r1)
	l.leaveIf(load(ir.I64, l.register(hasLeftAt)), ir.Unlikely, func() { l.ret(word(0)) })
	l.assign(l.sp, load(ir.I64, awaitedFrame))
	l.assign(l.r1, load(ir.I64, l.register(R1At)))
	l.store(awaitedFrame, outerFrame)
	l.store(awaitedAddress, outerAddress)
	returned := l.newLabel()
	l.goTo(returned)

	l.place(resume)
	isAwaited := operate(ir.And, ir.I64,
		compare(ir.Eq, load(ir.I64, awaitedFrame), read(l.sp)), compare(ir.Eq, load(ir.I64, awaitedAddress), point))
	l.leaveIf(isAwaited, ir.Likely, func() { l.endRun(l.machine, read(l.r1)) })
	l.place(returned)
}
