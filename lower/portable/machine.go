package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// Each entry from C keeps the global registers in a *machine* on the C stack, and passes its address on.
//
// C can put no table in front of a function. So a code address is that of a *descriptor*: two constant words,
// after the info table or frame table if there is one. The first is a *step*, a function
//
//	next = step(machine, descriptor, sp, r1)
//
// that runs up to the next call, jump or return. It then goes to the step of another descriptor by a tail call,
// or else returns that descriptor to the loop in `run`. It returns 0 to end that loop. A procedure and its
// return points share one step, and the descriptor's second word tells them apart.

// The offsets of a machine's words. The printers know the first two.
const (
	SpAt = iota * ir.WordSize // only between two steps, as is the next
	R1At
	baseRegAt
	spLimAt
	hpAt
	machSpAt
	hasLeftAt        // set by a return to C
	awaitedFrameAt   // see setjmp.go
	awaitedAddressAt // likewise
	argumentsAt      // mostValues integers, and then as many floats

	machineSize = argumentsAt + 2*mostValues*ir.WordSize
)

// mostValues is how many arguments or results of a class a machine holds. Only sealed programs use more than ir.ArgRegs.
const mostValues = 64

const (
	pointNumberAt  = ir.WordSize
	descriptorSize = 2 * ir.WordSize
)

// registerAt is the offset of the word for a port.
func registerAt(port abi.Port) int64 {
	switch {
	case port == abi.SpLimPort:
		return spLimAt
	case port == abi.HpPort:
		return hpAt
	case port == r1Port:
		return R1At
	case port.Class() == abi.Float:
		return argumentsAt + int64(mostValues+port.Index())*ir.WordSize
	}
	return argumentsAt + int64(port.Index())*ir.WordSize
}

var r1Port = abi.NumberedPort(abi.Int, 0)

func newStep(name string) *Func { return newFunc(name, ir.I64, ir.I64, ir.I64, ir.I64, ir.I64) }

// stepOf is the function of a descriptor.
func stepOf(descriptor *Expr) *Expr {
	if descriptor.Op == Address && descriptor.Bits == 0 && descriptor.Symbol.Object != nil {
		s := descriptor.Symbol
		for _, piece := range s.Object.Pieces {
			if piece.Offset == s.Offset && piece.Symbol != nil && piece.Symbol.Func != nil {
				return addressOf(piece.Symbol)
			}
		}
	}
	return load(ir.I64, descriptor)
}

// newRun makes run(machine, descriptor, sp, r1), which takes steps until one returns 0.
func newRun() *Func {
	b := builder{out: newFunc("run", ir.Void, ir.I64, ir.I64, ir.I64, ir.I64)}
	machine, next, sp, r1 := read(b.out.Params[0]), b.out.Params[1], b.out.Params[2], b.out.Params[3]
	again := b.newLabel()
	b.place(again)
	b.assign(next, b.call(ir.I64, Callee{}, stepOf(read(next)), machine, read(next), read(sp), read(r1)))
	b.leaveIf(compare(ir.Eq, read(next), word(0)), ir.NoGuess, func() { b.ret() })
	b.assign(sp, load(ir.I64, plus(machine, SpAt)))
	b.assign(r1, load(ir.I64, plus(machine, R1At)))
	b.goTo(again)
	return b.out
}

// newMachine makes one on the C stack, with some bytes after it to which MachSp points.
func (b *builder) newMachine(spare int64) *Expr {
	b.out.AreaSize = machineSize + ir.WordSize + spare
	machine := b.hold(&Expr{Op: Area, Type: ir.I64})
	for _, offset := range []int64{baseRegAt, spLimAt, hpAt, hasLeftAt, awaitedFrameAt, awaitedAddressAt} {
		b.store(plus(machine, offset), word(0))
	}
	b.store(plus(machine, machSpAt), plus(machine, machineSize))
	return machine
}

// newTrap makes trap(text, length), which flushes C's streams, reports and ends the program.
func newTrap() *Func {
	b := builder{out: newFunc("trap", ir.Void, ir.I64, ir.I32)}
	b.out.Cold = true
	inLibrary := func(name string) *Expr { return addressOf(&Symbol{Name: name, InLibrary: true}) }
	b.call(ir.Void, Callee{}, inLibrary("fflush"), word(0))
	b.call(ir.Void, Callee{}, inLibrary("write"), constant(ir.I32, 2), read(b.out.Params[0]), as(ir.I64, read(b.out.Params[1])))
	b.call(ir.Void, Callee{}, inLibrary("_exit"), constant(ir.I32, 1))
	b.emit(Stmt{Kind: Unreachable})
	return b.out
}
