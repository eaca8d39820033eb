package rts

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
)

// constant is a number that Cmm source knows as a macro.
type constant struct {
	name  string
	value int64
}

// frameConstants are what only the runtime knows of frames. Those of their tables, which any program may
// read, are in include/FrameTable.h. A test writes that file.
var frameConstants = []constant{
	{"UNKNOWN_FRAME", frame.Unknown}, {"UNSAVED", frame.Unsaved}, {"LINK_OFFSET", frame.LinkOffset},

	{"RET_SMALL", ir.RetSmall}, {"UPDATE_FRAME", ir.UpdateFrame}, {"CATCH_FRAME", ir.CatchFrame},
	{"UNDERFLOW_FRAME", ir.UnderflowFrame}, {"STOP_FRAME", ir.StopFrame},

	{"FRAME_CATCHES", frame.Catches}, {"STACK_RESULTS_SHIFT", frame.StackResultsShift}, {"NULL_PAGE_BYTES", ir.NullPageSize},
	{"FAULT_DIVISION", int64(ir.FaultDivision)}, {"FAULT_NULL_ACCESS", int64(ir.FaultNullAccess)},
	{"TRAP_DIVIDE_BY_ZERO", int64(ir.TrapDivideByZero)}, {"ROW_CATCHABLE", frame.Catchable},

	{"REQUEST_LOWEST_AT", frame.RequestLowestAt}, {"REQUEST_PROCEDURE_AT", frame.RequestProcedureAt},
	{"REQUEST_ARGUMENTS_AT", frame.RequestArgumentsAt}, {"ARGUMENTS_UNSTOPPABLE", frame.Unstoppable},
	{"ARGUMENTS_WORDS_SHIFT", frame.StackWordsShift}, {"ARGUMENTS_ROOTS_SHIFT", frame.StackRootsShift},

	{"NOTE_MARK", frame.NoteMark}, {"NOTE_SP_AT", frame.NoteSpAt}, {"NOTE_BASEREG_AT", frame.NoteBaseRegAt},
	{"NOTE_PC_AT", frame.NotePCAt},
}

// text is the body of the macro.
func (c constant) text() string {
	if c.value < 0 {
		return fmt.Sprintf("(%d)", c.value)
	}
	return fmt.Sprint(c.value)
}
