package ir

import (
	"strconv"
	"sync"
)

// Layout describes a runtime to the compiler: where its tables keep things, and what inserted
// code calls. Each source file has its own, read from the constants that its headers define.
// docs/own-runtime.md gives each protocol.
type Layout struct {
	// GHC is set when the code must fit GHC's runtime.
	GHC bool
	// Debug makes CHECK_SENSIBLE_REGS check.
	Debug bool

	// Registers gives the offset from BaseReg of each register's word in the register table.
	// BaseReg and MachSp have none.
	Registers [NumRegs]int32

	// Offsets from CurrentTSO. Each may be NoField; without ThreadStack, a thread is its own stack
	// object.
	ThreadStack, ThreadAllocLimit, ThreadCostCentre int32

	// Offsets from a stack object. SpLim is the word at StackLimit or, if that is NoField,
	// ReservedStack bytes above the stack's lowest word, which is at StackWords. StackSize, which
	// may be NoField, holds a 32-bit count of words.
	StackSp, StackLimit, StackWords, StackSize int32
	ReservedStack                              int32

	// Offsets from CurrentNursery: its first byte, its first free byte, and its 32-bit length in
	// units of BlockSize.
	NurseryStart, NurseryFree, NurseryBlocks int32
	BlockSize                                int32

	// Collector is the procedure that a failed HP_CHK_GEN or STK_CHK_GEN calls before it tries
	// again. After a heap check, Hp is past HpLim, and HpAlloc is what was added to it.
	Collector string
	// EnterCollector is the offset from BaseReg of the address that a failed STK_CHK_NP jumps to.
	EnterCollector int32

	// A safe C call saves the thread's state, then runs token = Suspend(BaseReg, interruptible), the
	// function, and BaseReg = Resume(token). Both are C functions. Without them it is an unsafe call.
	Suspend, Resume string

	// An exported procedure runs BaseReg = Enter(), loads the state of that table's CurrentTSO, runs,
	// saves the state and calls Leave(BaseReg). Both are C functions, and the thread must finish on
	// the C stack that it started on. Without them it runs as a thread of its own, on a stack of
	// ExportStack bytes. Beyond ExportStackCount of those, the stacks of calls that seem to have been left
	// by longjmp are used again.
	Enter, Leave                  string
	ExportStack, ExportStackCount int32
	// Unwound is a C function that is called when a C++ exception, pthread_exit or pthread_cancel
	// leaves Cmm code. No other hook then runs.
	Unwound string

	// A procedure with Checks compares the lowest address that it needs with the word at BaseReg+CheckLimit.
	// If that address is below, it stores a request at BaseReg+CheckRequest and jumps to CheckHandler.
	CheckLimit, CheckRequest int32
	CheckHandler             string
	// A loop in a procedure with Preemption compares Sp with the same word, and calls PollHandler if it is below.
	PollHandler string
	// With a SavingPollHandler, a loop that calls nothing saves its registers at BaseReg+SavedRegisters and
	// calls that instead. The runtime then pins what a stopped thread's plain words point into.
	SavingPollHandler string
	SavedRegisters    int32

	// KeptTagMask marks those of a gcptr's low three bits that the collector never changes. What a
	// test has shown of them is then still known after a safepoint.
	KeptTagMask int32

	// The rest is only for the threaded runtime. Allocator(bytes) advances Hp by so much, and collects if it must.
	// The C function WriteBarrier(BaseReg, slot, value) has nothing to do unless the value is within WatchedBytes of
	// WatchedStart, and slot>>YoungBits is not YoungRegion. Those three are offsets of words from BaseReg.
	Allocator, WriteBarrier                            string
	WatchedStart, WatchedBytes, YoungRegion, YoungBits int32

	// Throw(exception) returns to the newest call in a try, having set the words at Thrown and Exception from BaseReg.
	// It does more unless the word at TraceDepth is 0. RaiseFault(fault, word) throws, or else returns the word.
	Throw, RaiseFault             string
	Thrown, Exception, TraceDepth int32
	// A thread that calls exit saves its state, and sets the word at Exiting. A handler of exit's can then enter the runtime.
	Exiting int32
}

// NoField is the offset of a field that a runtime does not have.
const NoField = -1

// DefaultLayout is the layout of a plain program. Its tables have the offsets of GHC 9.0's.
func DefaultLayout() *Layout {
	l := &Layout{
		ThreadStack: 24, ThreadAllocLimit: NoField, ThreadCostCentre: NoField,
		StackSize: 8, StackSp: 16, StackWords: 24, StackLimit: NoField, ReservedStack: 21 * WordSize,
		NurseryStart: 0, NurseryFree: 8, NurseryBlocks: 48, BlockSize: 4096,
		Collector: "stg_gc_noregs", EnterCollector: -16,
		ExportStack: 256 << 20, ExportStackCount: 1024,
		CheckLimit: 840, CheckRequest: 152,
	}
	for _, r := range tableRegisters() {
		l.Registers[r.reg] = r.offset
	}
	return l
}

type tableRegister struct {
	reg    Reg
	macro  string
	offset int32
}

var tableRegisters = sync.OnceValue(func() []tableRegister {
	table := []tableRegister{
		{L1, "L1", 824}, {Sp, "Sp", 832}, {SpLim, "SpLim", 840}, {Hp, "Hp", 848}, {HpLim, "HpLim", 856},
		{CCCS, "CCCS", 864}, {CurrentTSO, "CurrentTSO", 872}, {CurrentNursery, "CurrentNursery", 888},
		{HpAlloc, "HpAlloc", 904},
	}
	numbered := func(first, end Reg, prefix string, offset, size int32) {
		for i := range end - first {
			table = append(table, tableRegister{first + i, prefix + strconv.Itoa(int(i)+1), offset + size*int32(i)})
		}
	}
	numbered(R1, F1, "R", 0, 8)
	numbered(F1, D1, "F", 80, 4)
	numbered(D1, L1, "D", 104, 8)
	for i := range table {
		table[i].macro = "OFFSET_StgRegTable_r" + table[i].macro
	}
	return table
})
