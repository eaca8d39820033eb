package interp

import (
	"bufio"
	"errors"
	"os"
	"sync"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// A *standalone* program needs nothing of the system. Its memory is in Go's heap, whose objects never move,
// and the functions of cfunctions.go stand in for the C library.

var errStandalone = errors.New("here the interpreter has only the commonest functions of the C library")

// standalone is the memory of such a program.
type standalone struct {
	image     *object.Image
	start     uint64
	thread    *[rts.ThreadSize / ir.WordSize]uint64 // of a whole program
	functions map[uint64]cFunction                  // by the address that stands for each

	mu     sync.Mutex
	blocks map[uint64][]byte // all that is allocated, by its address
	stacks []stack
	stdout *bufio.Writer
}

// stack is a stretch of memory with room below it, which the interpreter must watch since no page is protected.
type stack struct{ guard, low, high uint64 }

// overflowsAt reports whether a procedure that is entered on this stack needs words below its end.
func (s stack) overflowsAt(sp, lowest uint64) bool {
	return lowest < s.low && s.guard <= sp && sp <= s.high
}

// allocate returns zeros at a multiple of align.
func (s *standalone) allocate(size, align uint64) uint64 {
	block := make([]byte, size+align)
	address := (addressOf(&block[0]) + align - 1) &^ (align - 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.blocks == nil {
		s.blocks = map[uint64][]byte{}
	}
	s.blocks[address] = block[address-addressOf(&block[0]):][:size]
	return address
}

// free returns what was at an address, which stays readable for as long as the caller keeps it.
func (s *standalone) free(address uint64) (block []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	block, found = s.blocks[address]
	delete(s.blocks, address)
	return block, found
}

func (s *standalone) addStack(added stack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stacks = append(s.stacks, added)
}

func (s *standalone) stackAt(sp uint64) stack {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.stacks {
		if known.low <= sp && sp <= known.high {
			return known
		}
	}
	return stack{}
}

// threadStack is the stack of a thread that is laid out as package rts describes.
func threadStack(thread, stackBytes uint64) stack {
	const stackObjectBytes = 256
	return stack{thread + rts.StackGuard, thread + rts.StackStart + stackObjectBytes, thread + rts.StackStart + stackBytes}
}

// mapStandalone is mapInProcess for a standalone program.
func (im *image) mapStandalone(c Config) (argv, thread uint64, err error) {
	if err := im.loadStandalone(func(string) (uint64, bool) { return 0, false }); err != nil {
		return 0, 0, err
	}
	im.bindProgram(c.Whole)
	argv = im.alone.allocate(uint64(len(c.Args)+1)*ir.WordSize, ir.WordSize)
	for i, arg := range c.Args {
		*pointer[uint64](argv + uint64(i)*ir.WordSize) = im.alone.newString(arg)
	}
	im.alone.thread = idleThreads.Get().(*[rts.ThreadSize / ir.WordSize]uint64)
	clear(im.alone.thread[:rts.NurseryStart/ir.WordSize])
	thread = addressOf(im.alone.thread)
	im.alone.addStack(threadStack(thread, rts.ThreadSize-rts.StackStart))
	return argv, thread, nil
}

// idleThreads spares each run the clearing of a whole stack, which Go does for memory that it has used before.
var idleThreads = sync.Pool{New: func() any { return new([rts.ThreadSize / ir.WordSize]uint64) }}

const pageBytes = 4096

// loadStandalone fills the memory. A name that the image lacks is sought by resolve, and then among cFunctions.
func (im *image) loadStandalone(resolve func(name string) (uint64, bool)) error {
	s := im.alone
	s.image, s.functions, s.stdout = object.NewImage(&im.Object, pageBytes), map[uint64]cFunction{}, bufio.NewWriter(os.Stdout)
	s.start = s.allocate(uint64(s.image.Size), uint64(s.image.Align))
	im.memory = s
	addresses := map[string]uint64{}
	err := s.image.Load(s.blocks[s.start], uintptr(s.start), func(symbol *object.Symbol) (uintptr, bool) {
		if address, found := resolve(symbol.Name); found && !symbol.InLibrary() {
			return uintptr(address), true
		}
		if addresses[symbol.Name] == 0 {
			addresses[symbol.Name] = s.defineC(symbol.Name)
		}
		return uintptr(addresses[symbol.Name]), addresses[symbol.Name] != 0
	})
	if undefined, ok := errors.AsType[*object.UndefinedError](err); ok {
		undefined.Reason = errStandalone
	}
	return err
}

func (s *standalone) Address(id object.SymbolID) uintptr {
	return uintptr(s.start) + uintptr(s.image.Offset(id))
}

func (*standalone) Overflows(uintptr) bool { return false }
func (*standalone) RunHandlers()           {}
func (*standalone) CloseLibraries()        {}
func (*standalone) IsKnownToC() bool       { return false }
func (s *standalone) Close()               { idleThreads.Put(s.thread) }

// callStandalone makes the C call that m.c describes.
func (m *machine) callStandalone() {
	if function := m.alone.functions[m.c.function]; function != nil {
		function(&cCall{machine: m})
		return
	}
	m.callEntry(&m.c)
}

// callEntry calls a procedure of the program's as C would.
func (m *machine) callEntry(call *cFrame) {
	to := m.placeAt(call.function)
	if to.routine == nil || to.call != entryPoint || to.routine.Style != ir.CEntry {
		panic(badJump(call.function))
	}
	inner := &machine{program: m.program, locals: make([]variable, m.maxLocals), caller: call, stop: m.stop, goCall: m.goCall}
	defer func() { m.touched = inner.touched }()
	inner.enterFromC(to.routine)
	inner.run()
}

// bytesAt views the program's memory.
func (m *machine) bytesAt(address, size uint64) []byte {
	m.touched = address
	if size == 0 {
		return nil
	}
	_ = *pointer[byte](address) // a bad address faults here, and not inside Go's library
	return unsafe.Slice(pointer[byte](address), size)
}
