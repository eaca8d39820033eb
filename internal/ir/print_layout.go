package ir

import (
	"slices"
	"strconv"
)

// layout prints the macros that tell the module's runtime from a plain program's.
func (w *printer) layout() {
	if len(w.m.Procs) == 0 || w.m.Procs[0].Layout == nil {
		return
	}
	plain := DefaultLayout().definitions()
	for _, line := range w.m.Procs[0].Layout.definitions() {
		if !slices.Contains(plain, line) {
			w.put("#define ", line, "\n")
		}
	}
}

// definitions lists the macros from which ReadLayout would make l, each with its value.
func (l *Layout) definitions() layoutWriter {
	var w layoutWriter
	if l.Debug {
		w = append(w, "DEBUG")
	}
	profiling := l.ThreadCostCentre != NoField
	if profiling {
		w = append(w, "PROFILING")
	}
	l.eachMacro(&w, profiling)
	return w
}

type layoutWriter []string

func (w *layoutWriter) number(field *int32, name string, scale int32) bool {
	*w = append(*w, name+" "+strconv.Itoa(int(*field/scale)))
	return true
}

func (w *layoutWriter) objectField(field *int32, name string) {
	offset := *field
	if offset != NoField {
		offset -= WordSize
	}
	w.number(&offset, name, 1)
}

func (w *layoutWriter) symbol(field *string, name string) {
	if *field != "" {
		*w = append(*w, name+" "+*field)
	}
}

func (w *layoutWriter) hooks(before, after *string, beforeName, afterName string) {
	w.symbol(before, beforeName)
	w.symbol(after, afterName)
}
