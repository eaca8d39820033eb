package elf

import (
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// appendCPUCheck appends the check of the features that o needs, and its table.
func appendCPUCheck(b []byte, o *object.Object) []byte {
	check := &o.Platform.OS.CPUCheck
	entry := func(features isa.Features, text string) {
		var mask int64
		for feature := range features.All() {
			mask |= 1 << check.Bits[feature]
		}
		b = append(wire.Append64(b, mask, int64(len(text))), text...)
	}
	b = append(b, check.Check().Code...)
	entry(o.Needs, "error: "+isa.Refusal)
	for feature := range o.Needs.All() {
		entry(feature, " "+feature.String())
	}
	entry(o.Needs, "\n")
	return wire.Append64(b, 0)
}

// cpuConstructor is a C function that checks the processor. Its symbol is getauxval.
func cpuConstructor(o *object.Object) object.Snippet {
	s := o.Platform.OS.CPUCheck.Prologue()
	s.Code = appendCPUCheck(s.Code, o)
	return s
}

func addCPUConstructor(o *object.Object) object.SymbolID {
	return o.AddSnippet("cmmc.check_cpu", cpuConstructor(o), o.AddSymbol(object.Symbol{Name: "getauxval"}))
}

// checkCPUBefore returns an entry point that checks the processor, and goes on to start.
func checkCPUBefore(o *object.Object, start object.SymbolID) object.SymbolID {
	check := o.AddSnippet("cmmc.check_cpu", object.Snippet{Code: appendCPUCheck(nil, o)})
	return o.AddSnippet("cmmc.checked_start", o.Platform.OS.CPUCheck.Start(), check, start)
}
