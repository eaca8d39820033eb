//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

const maxFrames = 64

// wayIntoGuest is the file of the frames that lie under each call of threaded code.
const wayIntoGuest = "<cmmc>/guest/calls.cmm"

// stopped says why the signal handler ended a call.
func (r *record) stopped() error {
	switch {
	case r.pc == process.stubs.failed:
		return r.takeFailure()
	case r.cancelled.Load() != 0:
		return r.ctx.Err()
	case r.pc == process.stubs.exit:
		return ExitError(int32(r.cArgument))
	}
	innermost := cmp.Or(r.inner, r)
	stack := innermost.stack()
	f := r.fault(wordsOf(stack, addressOf(stack)))
	if innermost.isInGuard(r.address) || r.innerSp-r.address < cStackReach && r.pc != r.address {
		f.Kind, f.Reason = StackOverflow, StackOverflow.Error()
	}
	return f
}

// unknownAddress stands for one that the processor did not report.
const unknownAddress = 1 << 62

// cStackReach is how far below MachSp a fault is taken for the end of the C stack.
const cStackReach = 64 << 10

// wordReader gives the word at an address of a stack, if there is one.
type wordReader func(address uint64) (uint64, bool)

// wordsOf reads a stack that lay at the given address.
func wordsOf(stack []byte, start uintptr) wordReader {
	return func(address uint64) (uint64, bool) {
		offset := address - uint64(start)
		if offset > uint64(len(stack)-ir.WordSize) {
			return 0, false
		}
		return binary.LittleEndian.Uint64(stack[offset:]), true
	}
}

// fault describes a stop.
func (a *anchor) fault(stack wordReader) *Fault {
	process.mu.Lock()
	defer process.mu.Unlock()
	f := &Fault{}
	row, found := f.addFrames(a.pc)
	f.Kind, f.Reason = a.reason(row.Trap)
	if !found {
		f.InC = a.pc != a.address
		row, found = f.addFrames(a.link - 1)
	}
	if !found && !f.InC {
		row.Frame = 0 // after a jump to a bad address, the return address is at Sp
	}
	f.addCallers(stack, a.sp, row.Frame, a.link)
	return f
}

// addCallers walks a stack as [frame.Walk] does. It needs process.mu.
func (f *Fault) addCallers(stack wordReader, sp uintptr, size int32, link uintptr) {
	frame.Walk(&backtrace{f, stack}, uint64(sp), size, uint64(link))
	f.Frames = slices.DeleteFunc(f.Frames, func(at Frame) bool { return at.File == wayIntoGuest })
	f.Frames = withoutWrapper(f.Frames[:min(len(f.Frames), maxFrames)])
}

// trace is the return addresses that a threaded runtime recorded at a throw.
type trace struct {
	count     uintptr
	addresses [maxFrames]uintptr
}

// addTrace leaves out the runtime's own frames. It needs process.mu.
func (f *Fault) addTrace(t *trace) {
	for _, address := range t.addresses[:t.count] {
		f.addFrames(address - 1)
	}
	f.Frames = slices.DeleteFunc(f.Frames, func(frame Frame) bool { return strings.HasPrefix(frame.File, rts.FilePrefix) })
}

// backtrace is a stack, as [frame.Walk] sees it.
type backtrace struct {
	fault *Fault
	stack wordReader
}

func (b *backtrace) Word(address uint64) (uint64, bool) { return b.stack(address) }

func (b *backtrace) Visit(returnAddress uint64) int32 {
	if len(b.fault.Frames) >= maxFrames {
		return frame.Unknown
	}
	if row, found := b.fault.addFrames(uintptr(returnAddress) - 1); found {
		return row.Frame
	}
	return pushedFrame(uintptr(returnAddress))
}

// withoutWrapper shows an exported procedure once, and not as a body inside a C function.
func withoutWrapper(frames []Frame) []Frame {
	for i := range frames {
		if wrapper := frames[len(frames)-1].Proc; frames[i].Proc == wrapper+primitive.BodySuffix {
			frames[i].Proc = wrapper
			return frames[:i+1]
		}
	}
	return frames
}

func (a *anchor) reason(trap ir.Trap) (FaultKind, string) {
	switch signal := unix.Signal(a.signal); {
	case trap != ir.NoTrap:
		return KindOf(trap), trap.String()
	case signal == unix.SIGFPE:
		return DivisionByZero, DivisionByZero.Error()
	case signal != unix.SIGSEGV && signal != unix.SIGBUS:
		return IllegalInstruction, IllegalInstruction.Error()
	case a.pc == process.stubs.abort:
		return Trapped, "aborted"
	case a.address == unknownAddress:
		return BadAddress, "bad address, outside the address space"
	case a.pc == a.address:
		return BadAddress, fmt.Sprintf("jump to bad address %#x", a.address)
	}
	return BadAddress, fmt.Sprintf("bad address %#x", a.address)
}

// addFrames adds the procedure at pc, after those inlined there, and returns its row.
func (f *Fault) addFrames(pc uintptr) (object.Row, bool) {
	o, p, row := findRow(pc)
	if p == nil {
		return row, false
	}
	add := func(symbol object.SymbolID, file, line int32) {
		frame := Frame{Proc: o.Symbols[symbol].Shown(), Line: int(line)}
		if int(file) < len(o.Files) {
			frame.File = o.Files[file]
		}
		f.Frames = append(f.Frames, frame)
	}
	file, line := row.File, row.Line
	for inlined := row.Inlined; inlined != 0; {
		call := p.Inlined[inlined-1]
		add(call.Callee, file, line)
		file, line, inlined = call.File, call.Line, call.Parent
	}
	add(p.Symbol, file, line)
	return row, true
}

// pushedFrame is the size of a frame that returns to the start of the procedure at pc, if it is known.
func pushedFrame(pc uintptr) int32 {
	if _, p, row := findRow(pc); p != nil && row.Offset == 0 && p.Pushed != 0 {
		return p.Pushed
	}
	return frame.Unknown
}

// findRow returns the loaded procedure at pc, with its object and row, or else nil and an unknown frame.
func findRow(pc uintptr) (*object.Object, *object.Proc, object.Row) {
	for slot, m := range process.modules {
		r := &process.stubs.ranges[slot]
		offset := int64(pc - r.start.Load())
		if uintptr(offset) >= r.size.Load() {
			continue
		}
		o := m.image.Object
		i := sort.Search(len(o.Procs), func(i int) bool { return o.Symbols[o.Procs[i].Symbol].Offset > offset })
		if i == 0 {
			break
		}
		p := &o.Procs[i-1]
		s := &o.Symbols[p.Symbol]
		row := sort.Search(len(p.Rows), func(i int) bool { return int64(p.Rows[i].Offset) > offset-s.Offset })
		if row != 0 && offset < s.Offset+s.Size {
			return o, p, p.Rows[row-1]
		}
	}
	return nil, nil, object.Row{Frame: frame.Unknown}
}
