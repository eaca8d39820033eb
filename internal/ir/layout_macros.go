package ir

import (
	"errors"
	"fmt"
	"math"
)

// Macros looks up the object-like macros that are defined at the end of a source file.
type Macros interface {
	Defined(name string) bool
	// Int is the value of a macro that expands to a constant integer expression.
	Int(name string) (int64, bool)
	// Name is the expansion of a macro that expands to one identifier.
	Name(name string) (string, bool)
}

// ReadLayout returns the layout that a file's macros describe. What they leave out is as in
// [DefaultLayout].
func ReadLayout(macros Macros, ghc bool) (*Layout, error) {
	l, r := DefaultLayout(), layoutReader{macros: macros}
	l.GHC, l.Debug = ghc, macros.Defined("DEBUG")
	if ghc {
		l.Suspend, l.Resume, l.ThreadAllocLimit = "suspendThread", "resumeThread", 104
	}
	profiling := macros.Defined("PROFILING")
	if ghc && macros.Defined("aarch64_HOST_ARCH") {
		return nil, errors.New("GHC's runtime for arm64 is not supported: it keeps Sp and Hp in other registers")
	}
	if profiling && ghc {
		return nil, errors.New("GHC's profiling runtime is not supported")
	}
	l.eachMacro(&r, profiling)
	return l, r.err
}

// layoutVisitor reads or writes the macros of a layout.
type layoutVisitor interface {
	number(field *int32, name string, scale int32) bool
	objectField(field *int32, name string)
	symbol(field *string, name string)
	hooks(before, after *string, beforeName, afterName string)
}

func (l *Layout) eachMacro(r layoutVisitor, profiling bool) {
	for _, reg := range tableRegisters() {
		r.number(&l.Registers[reg.reg], reg.macro, 1)
	}
	r.objectField(&l.ThreadStack, "OFFSET_StgTSO_stackobj")
	r.objectField(&l.ThreadAllocLimit, "OFFSET_StgTSO_alloc_limit")
	if profiling {
		r.objectField(&l.ThreadCostCentre, "OFFSET_StgTSO_cccs")
	}
	r.objectField(&l.StackSp, "OFFSET_StgStack_sp")
	r.objectField(&l.StackLimit, "OFFSET_StgStack_limit")
	r.objectField(&l.StackWords, "OFFSET_StgStack_stack")
	r.objectField(&l.StackSize, "OFFSET_StgStack_stack_size")
	r.number(&l.ReservedStack, "RESERVED_STACK_WORDS", WordSize)
	r.number(&l.NurseryStart, "OFFSET_bdescr_start", 1)
	r.number(&l.NurseryFree, "OFFSET_bdescr_free", 1)
	r.number(&l.NurseryBlocks, "OFFSET_bdescr_blocks", 1)
	r.number(&l.BlockSize, "BLOCK_SIZE", 1)
	r.number(&l.EnterCollector, "OFFSET_stgGCEnter1", 1)
	r.number(&l.ExportStack, "CMM_EXPORT_STACK_BYTES", 1)
	r.number(&l.ExportStackCount, "CMM_EXPORT_STACK_COUNT", 1)
	r.number(&l.CheckLimit, "CMM_CHECK_LIMIT", 1)
	r.number(&l.CheckRequest, "CMM_CHECK_REQUEST", 1)
	r.number(&l.KeptTagMask, "CMM_KEPT_TAG_MASK", 1)
	r.symbol(&l.CheckHandler, "CMM_CHECK_HANDLER")
	r.symbol(&l.PollHandler, "CMM_POLL_HANDLER")
	r.symbol(&l.SavingPollHandler, "CMM_SAVING_POLL_HANDLER")
	r.number(&l.SavedRegisters, "CMM_SAVED_REGISTERS", 1)
	r.symbol(&l.Collector, "CMM_COLLECTOR")
	r.symbol(&l.Allocator, "CMMC_ALLOCATOR")
	r.symbol(&l.WriteBarrier, "CMMC_WRITE_BARRIER")
	r.number(&l.WatchedStart, "CMMC_WATCHED_START", 1)
	r.number(&l.WatchedBytes, "CMMC_WATCHED_BYTES", 1)
	r.number(&l.YoungRegion, "CMMC_YOUNG_REGION", 1)
	r.number(&l.YoungBits, "CMMC_YOUNG_BITS", 1)
	r.hooks(&l.Throw, &l.RaiseFault, "CMMC_THROW", "CMMC_RAISE_FAULT")
	r.number(&l.Thrown, "CMMC_THROWN", 1)
	r.number(&l.Exception, "CMMC_EXCEPTION", 1)
	r.number(&l.TraceDepth, "CMMC_TRACE_DEPTH", 1)
	r.number(&l.Exiting, "CMMC_EXITING", 1)
	r.symbol(&l.Unwound, "CMM_UNWIND_HOOK")
	r.hooks(&l.Suspend, &l.Resume, "CMM_SUSPEND_HOOK", "CMM_RESUME_HOOK")
	r.hooks(&l.Enter, &l.Leave, "CMM_ENTER_HOOK", "CMM_LEAVE_HOOK")
}

type layoutReader struct {
	macros Macros
	err    error
}

func (r *layoutReader) number(field *int32, name string, scale int32) bool {
	if !r.macros.Defined(name) {
		return false
	}
	n, ok := r.macros.Int(name)
	if limit := int64(math.MaxInt32/scale - WordSize); !ok || n > limit || n < -limit {
		r.err = fmt.Errorf("the macro %s describes the runtime, and must be a constant of at most %d", name, limit)
	}
	*field = int32(n) * scale
	return true
}

// objectField reads an offset that counts from the end of an object's header word, as GHC's do.
func (r *layoutReader) objectField(field *int32, name string) {
	if r.number(field, name, 1) && *field != NoField {
		*field += WordSize
	}
}

func (r *layoutReader) symbol(field *string, name string) {
	if !r.macros.Defined(name) {
		return
	}
	var ok bool
	*field, ok = r.macros.Name(name)
	if !ok {
		r.err = fmt.Errorf("the macro %s describes the runtime, and must be the name of a procedure", name)
	}
}

func (r *layoutReader) hooks(before, after *string, beforeName, afterName string) {
	r.symbol(before, beforeName)
	r.symbol(after, afterName)
	if r.err == nil && (*before == "") != (*after == "") {
		r.err = fmt.Errorf("the macros %s and %s must be defined together", beforeName, afterName)
	}
}
