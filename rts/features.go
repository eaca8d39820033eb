package rts

import "slices"

// Feature is a part of the threaded runtime that a program gets only if it names one of Functions.
type Feature struct {
	Macro     string
	Functions []string
	// Replaces says that the program is to call the runtime's versions, named with [ReplacementPrefix].
	Replaces bool
}

// ReplacementPrefix starts the name of the runtime's version of a C function.
const ReplacementPrefix = "cmmc_"

// ExportTable is the list of exported procedures that linking supplies to [SignalHandlers].
const ExportTable = "cmmc_exports"

// SignalHandlers lets exported procedures handle signals.
var SignalHandlers = Feature{Macro: "USES_SIGNAL_HANDLERS", Functions: []string{"sigaction", "signal"}, Replaces: true}

// Features lists them all.
var Features = []Feature{
	SignalHandlers,
	{Macro: "USES_SIGNAL_MASK", Functions: []string{"sigprocmask", "pthread_sigmask"}, Replaces: true},
	// A library may call fork for the program.
	{Macro: "USES_FORK", Functions: []string{"fork", "__fork", "daemon", "forkpty", "dlopen", "dlmopen", "dlsym", "dlvsym"}},
	{Macro: "USES_ERRNO_ADDRESS", Functions: []string{"__errno_location"}},
	{Macro: "USES_FLOAT_ENVIRONMENT", Functions: []string{
		"fesetround", "fesetenv", "fesetmode", "feupdateenv", "feholdexcept", "feenableexcept", "fedisableexcept",
		"fetestexcept", "fegetexceptflag",
	}},
}

// NeededBy reports whether a program with these imports gets the feature.
func (f Feature) NeededBy(imports map[string]bool) bool {
	return slices.ContainsFunc(f.Functions, func(name string) bool { return imports[name] })
}
