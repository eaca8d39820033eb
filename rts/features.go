package rts

import (
	"slices"

	"github.com/cmmc/cmmc/internal/libc"
)

// Feature is a part of the threaded runtime that a program gets only if it names one of
// Functions, or a C function with one of Traits. That keeps the others' compile time short.
type Feature struct {
	Macro     string
	Functions []string
	Traits    libc.Traits
	// Replaces says that the program is to call the runtime's versions, named with [ReplacementPrefix].
	Replaces bool
}

// ReplacementPrefix starts the name of the runtime's version of a C function.
const ReplacementPrefix = "cmmc_"

// ExportTable is the list of exported procedures that linking supplies to [SignalHandlers].
const ExportTable = "cmmc_exports"

// VariableTable lists the program's writable data, as far as VariableReach bytes from each label. The collector
// searches that for the addresses which preempted threads are using.
const (
	VariableTable = "cmmc_variables"
	VariableReach = 512
)

// SignalHandlers lets exported procedures handle signals.
var SignalHandlers = Feature{
	Macro: "USES_SIGNAL_HANDLERS", Functions: []string{"signal_notify"}, Traits: libc.SetsSignalHandler, Replaces: true,
}

// Faults lets faults become exceptions.
var Faults = Feature{Macro: "USES_FAULTS", Functions: []string{"runtime_catch_fault"}}

// FloatEnvironment gives each thread a floating-point environment of its own.
var FloatEnvironment = Feature{Macro: "USES_FLOAT_ENVIRONMENT", Traits: libc.UsesFloatEnvironment}

// KeepsFloatEnvironment is a name that a runtime in Go defines if it has that feature.
const KeepsFloatEnvironment = "cmmc_keeps_float_environment"

// YoungOnlyBarrier serves the write barrier of format 4, at the price of marking the whole heap in one pause.
var YoungOnlyBarrier = Feature{Macro: "USES_YOUNG_ONLY_BARRIER", Functions: []string{Remember}}

// Remember is the function which that barrier calls.
const Remember = "cmmc_remember"

// Features lists them all.
var Features = []Feature{
	{Macro: "USES_TIMERS", Functions: []string{"thread_sleep", "time_now"}},
	{Macro: "USES_KILLS", Functions: []string{"thread_kill", "thread_shield"}},
	{Macro: "USES_MUTEXES", Functions: []string{"mutex_new", "mutex_lock", "mutex_lock_within", "mutex_unlock"}},
	{Macro: "USES_CHANNELS", Functions: []string{
		"channel_new", "channel_new_word", "channel_put", "channel_take", "channel_close", "channel_put_within", "channel_take_within",
	}},
	{Macro: "USES_DESCRIPTORS", Functions: []string{
		"io_wait_readable", "io_wait_writable", "io_close", "io_wait_readable_within", "io_wait_writable_within",
		"select_readable", "select_writable",
	}},
	{Macro: "USES_TIMEOUTS", Functions: []string{
		"mvar_take_within", "mvar_put_within", "thread_join_within", "channel_put_within", "channel_take_within",
		"io_wait_readable_within", "io_wait_writable_within",
	}},
	{Macro: "USES_SELECT", Functions: []string{
		"select_new", "select_take", "select_put", "select_join", "select_readable", "select_writable", "select_after",
		"select_at", "select_clear", "select_wait", "select_result",
	}},
	{Macro: "USES_WEAK_REFERENCES", Functions: []string{"weak_new", "weak_get", "ephemeron_new", "ephemeron_value"}},
	{Macro: "USES_FINALIZERS", Functions: []string{"finalizer_new", "finalizer_cancel"}},
	{Macro: "USES_IDENTITY_HASH", Functions: []string{"gc_identity_hash"}},
	YoungOnlyBarrier,
	{Macro: "USES_TRACES", Functions: []string{
		"runtime_set_trace_depth", "runtime_on_uncaught", "exception_trace", "exception_throw_with_trace",
		"trace_capture", "trace_frame", "trace_print",
	}},
	Faults,
	{Macro: "USES_SIGNAL_EVENTS", Functions: []string{"signal_notify"}},
	SignalHandlers,
	{Macro: "USES_SIGNAL_MASK", Traits: libc.SetsSignalMask, Replaces: true},
	{Macro: "USES_FORK", Traits: libc.Forks},
	{Macro: "USES_ERRNO_ADDRESS", Traits: libc.GivesErrno},
	FloatEnvironment,
}

// NeededBy reports whether a program with these imports gets the feature.
func (f Feature) NeededBy(imports map[string]bool) bool {
	for name := range imports {
		if libc.Is(name, f.Traits) || slices.Contains(f.Functions, name) {
			return true
		}
	}
	return false
}
