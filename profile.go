package cmmc

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/object"
)

// profileDefines are the macros that tell programs, and the runtime, what is being recorded.
func (o *Options) profileDefines() []string {
	if o.Profile == "" {
		return nil
	}
	return []string{"PROFILING"}
}

// stringLiteral writes any bytes as a string of Cmm.
func stringLiteral(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		fmt.Fprintf(&escaped, `\x%02x`, c)
	}
	return `"` + escaped.String() + `"`
}

func (o *Options) compileProfiler() (*object.Object, error) {
	text := "#define PROFILE_PATH " + stringLiteral(o.Profile) + "\n" + include("profile.cmm")
	profiler, err := (&Options{Target: o.Target, Verify: o.Verify}).compileRuntime(text)
	if err != nil {
		return nil, err
	}
	profiler.Procs = nil // so that its time goes to its callers
	profiler.Symbols[profiler.Lookup("__cxa_atexit")].Weak = true
	return profiler, nil
}
