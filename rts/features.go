package rts

import "github.com/cmmc/cmmc/internal/libc"

// Feature is a part of the threaded runtime that a program gets only if it names a C function
// with one of Traits.
type Feature struct {
	Macro  string
	Traits libc.Traits
	// Replaces says that the program is to call the runtime's versions, named with [ReplacementPrefix].
	Replaces bool
}

// ReplacementPrefix starts the name of the runtime's version of a C function.
const ReplacementPrefix = "cmmc_"

// ExportTable is the list of exported procedures that linking supplies to [SignalHandlers].
const ExportTable = "cmmc_exports"

// SignalHandlers lets exported procedures handle signals.
var SignalHandlers = Feature{Macro: "USES_SIGNAL_HANDLERS", Traits: libc.SetsSignalHandler, Replaces: true}

// Features lists them all.
var Features = []Feature{
	SignalHandlers,
	{Macro: "USES_SIGNAL_MASK", Traits: libc.SetsSignalMask, Replaces: true},
	{Macro: "USES_FORK", Traits: libc.Forks},
	{Macro: "USES_ERRNO_ADDRESS", Traits: libc.GivesErrno},
	{Macro: "USES_FLOAT_ENVIRONMENT", Traits: libc.UsesFloatEnvironment},
}

// NeededBy reports whether a program with these imports gets the feature.
func (f Feature) NeededBy(imports map[string]bool) bool {
	for name := range imports {
		if libc.Is(name, f.Traits) {
			return true
		}
	}
	return false
}
