package driver

import (
	"maps"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// This file fits the threaded runtime to what a program asks of the C library.

// imports returns the names that the program uses and does not define.
func (u *unit) imports() map[string]bool {
	used, defined := map[string]bool{}, map[string]bool{}
	for _, s := range u.module.Symbols {
		if s.Kind == ir.External {
			used[s.Name] = true
		} else if !s.Static {
			defined[s.Name] = true
		}
	}
	for _, o := range u.objects {
		for _, s := range o.Symbols {
			if s.Section == object.Undefined && !s.Dropped() {
				used[s.Name] = true
			} else if !s.Local {
				defined[s.Name] = true
			}
		}
	}
	maps.DeleteFunc(used, func(name string, _ bool) bool { return defined[name] })
	return used
}

// threadFeatures is the text that turns on the parts of the runtime that the imports call for.
func threadFeatures(imports map[string]bool) string {
	var text strings.Builder
	for _, f := range rts.Features {
		if f.NeededBy(imports) {
			text.WriteString("#define " + f.Macro + "\n")
		}
	}
	return text.String()
}

// fitToThreads points the program's objects at the runtime's versions of C functions, and lists their
// variables, and their exported procedures if one may become a signal handler.
func (u *unit) fitToThreads(imports map[string]bool) {
	for _, f := range rts.Features {
		if !f.Replaces {
			continue
		}
		for _, o := range u.objects {
			for i, s := range o.Symbols {
				if s.Section == object.Undefined && !s.Dropped() && imports[s.Name] && libc.Is(s.Name, f.Traits) {
					o.Symbols[i].Name = rts.ReplacementPrefix + s.Name
				}
			}
		}
	}
	if rts.SignalHandlers.NeededBy(imports) {
		u.listExports()
	}
	u.listVariables()
}
