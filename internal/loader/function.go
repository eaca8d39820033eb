//go:build linux && (amd64 || arm64)

package loader

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/rts"
)

// function is the closure behind a function value that Lookup returns. Its code, in entry_*.s,
// receives the arguments as Go's register convention (cmd/compile/abi-internal.md) passes them, and
// so serves every signature without reflection.
type function struct {
	code   uintptr
	module *Module
	pool   *pool
	target uintptr

	// A quick call runs on the goroutine's stack, in room bytes of it, with MachSp at spill bytes
	// below the top. It has no room if the procedure is not quick.
	room, spill uintptr
	// If shuffles is set, Rn is the nth of sources, a Go register, under the nth of argMasks.
	shuffles    bool
	boolResult  bool
	sources     [ir.ArgRegs]uintptr
	argMasks    [ir.ArgRegs]uint64
	resultMasks [ir.ArgRegs]uint64 // zero past the last result, which makes the error nil

	// Offsets in a goFrame.
	pointers     [maxPointers]uintptr
	pointerCount uintptr
	errorAt      uintptr

	hasContext, hasError bool
	hasFloats, borrows   bool
	needsCStack          bool // of its own
	locksThread          bool // it keeps its OS thread even while it runs a Go function
	flags                callFlags
	params, results      []move
	spans                *signature // its own if it returns strings or slices, and otherwise nil
	sp, returnAt         uintptr    // from the record: Sp on entry, and the return address
	guest                *guest     // or nil
	handle               *Handle    // keeps the module loaded
	name                 string
}

const (
	maxPointers = 12
	// frameBytes is the entry code's own frame: a goFrame above the arguments and result of dispatchPointers, padded.
	frameBytes = frameGap - 8 + unsafe.Sizeof(goFrame{}) + 8*(maxPointers+4)
)

// These are distances from the BaseReg of a quick call: to Go's stack pointer, and to where arm64 saves its link register.
const (
	quickGoSp   = recordOffset + unsafe.Sizeof(anchor{}) + frameGap
	quickGoLink = recordOffset + unsafe.Sizeof(anchor{}) + 8
)

// move carries a word between a goFrame and a record.
type move struct {
	goOffset, offset uintptr
	mask             uint64
	isBool           bool
}

// entryPoint is the address of the code of every function.
var entryPoint uintptr

// Lookup returns the procedure of that name as a Go function of type F.
func Lookup[F any](h *Handle, name string) (F, error) {
	var none F
	f, err := h.newFunction(name, reflect.TypeFor[F]())
	if err != nil {
		return none, fmt.Errorf("cannot look up %s as %T: %w", name, none, err)
	}
	f.handle = h
	return *(*F)(unsafe.Pointer(&f)), nil
}

func (m *Module) newFunction(name string, t reflect.Type) (*function, error) {
	s, err := newSignature(t)
	if err != nil {
		return nil, err
	}
	process.mu.Lock()
	defer process.mu.Unlock()
	target, err := m.find(name)
	if err != nil {
		return nil, err
	}
	p := m.byName[name]
	if p == nil || p.CEntry {
		return nil, errors.New("it is data, or a procedure that only C can call")
	}
	if err := s.match(p); err != nil {
		return nil, err
	}
	if m.guest != nil {
		if err := s.checkThreaded(p); err != nil {
			return nil, err
		}
	}
	returnAt := rts.StackTop - defaultStackBytes + m.pool.stackBytes - recordOffset
	f := &function{
		code: entryPoint, module: m, target: target, name: name, hasContext: s.hasContext, hasError: s.hasError,
		borrows: p.Reach&^CallsOut == 0, errorAt: s.errorAt, guest: m.guest,
		pool: m.pool, returnAt: returnAt, sp: returnAt - uintptr(s.stackParams)*ir.WordSize,
	}
	f.hasFloats = slices.ContainsFunc(slices.Concat(s.params, s.results), func(w word) bool { return w.typ.IsFloat() })
	if len(s.pointers) > maxPointers {
		return nil, fmt.Errorf("at most %d parameters, or fields of them, may be pointers, slices, strings or a context", maxPointers)
	}
	f.pointerCount = uintptr(copy(f.pointers[:], s.pointers))
	if p.Reach&UsesThread != 0 {
		f.flags = startThread
	}
	if !f.borrows {
		f.flags |= noteOSThread
		if !p.PlainC {
			f.flags |= keepOSThread
		}
		f.locksThread = m.usesThreadLocals && !p.PlainC && p.Reach&CallsOut != 0
		if hostc.Static() { // no C is under it, but its system calls may depend on the OS thread
			f.needsCStack, f.locksThread = true, !p.PlainC
			f.flags &^= keepOSThread
		}
	}
	f.planMoves(s, p.Results)
	if slices.ContainsFunc(s.results, word.isLength) {
		f.spans = s
	} else if p.QuickStack != 0 && m.guest == nil {
		f.planQuick(s, uintptr(p.QuickStack))
	}
	m.callable = true
	return f, nil
}

// offset is the distance from a record to w, in a list that has that many words on the stack.
func (f *function) offset(w word, stackWords int) uintptr {
	if f.guest != nil {
		return unsafe.Offsetof(guestCall{}.registers) + uintptr(w.place)*ir.WordSize
	}
	if w.place < registerPlaces {
		return unsafe.Offsetof(record{}.registers) + uintptr(w.place)*ir.WordSize
	}
	return f.returnAt - uintptr(stackWords+registerPlaces-w.place)*ir.WordSize
}

func (f *function) planMoves(s *signature, declared []ir.Type) {
	for _, w := range s.params {
		f.params = append(f.params, move{goOffset: w.goOffset, offset: f.offset(w, s.stackParams), mask: w.mask})
	}
	for i, w := range s.results {
		mask := ^uint64(0)
		if declared != nil {
			mask = declared[i].Mask()
		}
		f.results = append(f.results, move{w.goOffset, f.offset(w, s.stackResults), mask, w.typ == ir.Void})
	}
}

// planQuick gives f a quick path, if all that it takes and returns is in registers on both sides.
func (f *function) planQuick(s *signature, stack uintptr) {
	if s.hasContext || s.stackParams+s.stackResults != 0 {
		return
	}
	for i, w := range s.params {
		if f.params[i].goOffset >= stackArgsAt {
			return
		}
		if w.place < ir.ArgRegs {
			f.sources[w.place], f.argMasks[w.place] = f.params[i].goOffset, f.params[i].mask
			f.shuffles = f.shuffles || w.typ == ir.Void || f.params[i].goOffset != 8*uintptr(w.place)
		}
	}
	for i, w := range s.results {
		if w.typ == ir.Void && w.place > 0 {
			return
		}
		if w.place < ir.ArgRegs {
			f.resultMasks[w.place] = f.results[i].mask
			f.boolResult = f.boolResult || w.typ == ir.Void
		}
	}
	// From the top: the frame, the Cmm stack, spills above MachSp, and what calls push below it.
	stack = round.Up(stack, 16)
	f.spill = frameGap + unsafe.Sizeof(goFrame{}) + 2*stack
	f.room = f.spill + stack
}
