package interp

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// cFrame holds the registers and stack words of a C call, in either direction. The results replace
// the first arguments of each class.
type cFrame struct {
	function      uint64
	ints, floats  [8]uint64
	uppers        [8]uint64 // the upper halves of the float registers
	resultAddress uint64    // arm64's x8
	stack         uint64    // the address of the first stack word
	stackWords    uint64
	machSp        uint64 // the C stack pointer while the call runs, and otherwise 0
}

// The assembly functions, both of which follow C's convention. The first takes a cFrame and makes
// the call that it describes. The second is jumped to by a thunk, whose address is in a scratch
// register: it builds a cFrame, and calls the thunk's callback with that and the thunk's key.
var callCAddress, enterFromCAddress uintptr

// lastCall is the latest call of C, for the handler of signal.go.
var lastCall atomic.Pointer[cFrame]

// register is where a C call has the value with the given index, as the next of its list. It returns
// nil for the next stack word.
func (f *cFrame) register(list *ir.Assigner, t ir.Type, places []ir.Place, index int) *uint64 {
	if ir.PlaceAt(places, index) == ir.UpperHalf {
		return &f.uppers[list.RegistersUsed(ir.FloatClass)-1]
	}
	at, isArgument := list.NextAt(t, places, index)
	switch {
	case !isArgument:
		return &f.resultAddress
	case at.OnStack:
		return nil
	case at.Class == ir.FloatClass:
		return &f.floats[at.Index]
	}
	return &f.ints[at.Index]
}

func (m *machine) callC(c *ir.Call) {
	m.c.function = m.eval(c.Target)
	values := m.evalAll(c.Args, nil)
	stacked := values[:0]
	args := m.cConvention.Args.Assign()
	for i, value := range values {
		t := m.routine.Exprs[c.Args[i]].Type
		if len(c.Hints) > 0 && c.Hints[i] == ir.HintSigned && !t.IsFloat() {
			value = uint64(t.Signed(value))
		}
		if register := m.c.register(&args, t, c.Places, i); register != nil {
			*register = value
		} else {
			stacked = append(stacked, value)
		}
	}
	m.c.stack, m.c.stackWords = addressOf(unsafe.SliceData(stacked)), uint64(len(stacked))
	switch m.c.function {
	case m.exit:
		m.runExitHandlers(1)
		panic(exit(m.c.ints[0]))
	case m.abort:
		panic(fault{loader.Trapped, "aborted"})
	}
	if m.c.function == m.forwarding.function && m.c.function != 0 {
		m.forwardSignal(m.c.ints[0], m.c.ints[1])
		return
	}
	if slices.Contains(m.contextSwitches, m.c.function) {
		panic(otherFault("the interpreter cannot call fork, vfork, getcontext or their kin"))
	}
	if slices.Contains(m.setjmps, m.c.function) {
		m.setjmp(c, m.c.ints[0])
		return
	}
	if slices.Contains(m.longjmps, m.c.function) {
		m.longjmp(m.c.ints[0], uint32(m.c.ints[1]))
		return
	}
	if m.alone != nil {
		m.callStandalone()
	} else {
		lastCall.Store(&m.c)
		hostc.Call(callCAddress, uintptr(unsafe.Pointer(&m.c))) // written so, the frame cannot be on Go's stack, which moves
	}
	m.poll()
	if c.NeverReturns {
		panic(trapped(ir.TrapUnreachable))
	}
	results := m.cConvention.Results.Assign()
	for i, id := range c.Results {
		m.assign(id, *m.c.register(&results, m.routine.Locals[id].Type, c.ResultPlaces, i))
	}
}

func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

const cStackAlign = 16

// cStack is the address of the bytes that lowering may use around a C call.
func (m *machine) cStack() uint64 {
	if len(m.scratch) < m.maxScratch+cStackAlign {
		m.scratch = make([]byte, m.maxScratch+cStackAlign)
	}
	return addressOf(&m.scratch[0])&^(cStackAlign-1) + cStackAlign
}

func (m *machine) enterFromC(r *routine) {
	m.enter(r)
	params, stack := m.cConvention.Args.Assign(), m.caller.stack
	for i, id := range r.Params {
		if register := m.caller.register(&params, r.Locals[id].Type, r.ParamPlaces, i); register != nil {
			m.assign(id, *register)
		} else {
			m.assign(id, m.load(ir.I64, stack))
			stack += ir.WordSize
		}
	}
}

func (m *machine) returnToC(c *ir.Call) {
	results := m.cConvention.Results.Assign()
	for i, id := range c.Args {
		*m.caller.register(&results, m.routine.Exprs[id].Type, c.Places, i) = m.eval(id)
	}
}

// cEntry is a procedure that C can call.
type cEntry struct {
	program *program
	routine *routine
}

// cEntries maps the key in each thunk to its *cEntry. One callback serves them all, since a process
// can make only a few and none is freed.
var cEntries sync.Map
