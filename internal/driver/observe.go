package driver

import (
	"fmt"
	"strings"
)

// profileDefines tell programs, and the runtime, that there is a profile.
func (o *Options) profileDefines() []string {
	if o.Profile == "" {
		return nil
	}
	return []string{"PROFILING"}
}

// observeThreads is the text that turns on the threaded runtime's timeline and statistics.
func (o *Options) observeThreads() (text string) {
	if o.Timeline != "" {
		text += "#define TIMELINE " + stringLiteral(o.Timeline) + "\n"
	}
	if o.Statistics {
		text += "#define STATISTICS\n"
	}
	return text
}

// isObserved reports whether the program is to record anything about itself.
func (o *Options) isObserved() bool { return o.Profile != "" || o.Timeline != "" || o.Statistics }

// stringLiteral writes any bytes as a string of Cmm.
func stringLiteral(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&escaped, `\x%02x`, c)
	}
	return `"` + escaped.String() + `"`
}

func (o *Options) compileProfiler() (runtimePart, error) {
	text := "#define PROFILE_PATH " + stringLiteral(o.Profile) + "\n" + include("profile/sampler.cmm")
	profiler, err := (&Options{Target: o.Target, Verify: o.Verify}).compileRuntime(text)
	if err != nil {
		return runtimePart{}, err
	}
	profiler.Procs = nil // so that its time goes to its callers
	for _, name := range []string{"__cxa_atexit", "cmmc_find_sampled_thread"} {
		profiler.Symbols[profiler.Lookup(name)].Weak = true
	}
	return runtimePart{object: profiler}, nil
}
