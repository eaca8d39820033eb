package driver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/rts"
)

// manifest is what linking and loading need to know beyond the code. Object files carry it.
type manifest struct {
	Procs []loader.Proc // those that are not static
	Uses  []loader.Use  `json:",omitempty"`
	// A file that was written for the threaded runtime, and one that was not.
	Threaded, Plain string `json:",omitempty"`
	CalledByC       bool   `json:",omitempty"` // some procedure is a C function
	// The exported procedures of a threaded program that can run inside a signal handler.
	SelfContained []string `json:",omitempty"`

	Excerpts []excerpt `json:",omitempty"`
}

func describe(m *ir.Module) manifest {
	d := manifest{Procs: make([]loader.Proc, 0, len(m.Procs)), SelfContained: selfContainedExports(m)}
	for _, p := range m.Procs {
		switch {
		case isThreaded(p) && namesNoUserFile(d.Threaded):
			d.Threaded = cmp.Or(m.Sources.Position(p.Pos).File, "a module")
		case isPlain(p) && namesNoUserFile(d.Plain):
			d.Plain = cmp.Or(m.Sources.Position(p.Pos).File, "a module")
		}
		s, calledByC := &m.Symbols[p.Symbol], p.IsCFunction()
		d.CalledByC = d.CalledByC || calledByC
		if s.Static {
			continue
		}
		proc := loader.Proc{Name: s.Name, Results: p.Results, GoParams: p.GoParams, GoResults: p.GoResults, CEntry: calledByC, Reach: loader.Anything}
		if p.Style == ir.HighLevel {
			proc.Params = make([]ir.Type, len(p.Params))
			for i, param := range p.Params {
				proc.Params[i] = p.Locals[param].Type
			}
		}
		d.Procs = append(d.Procs, proc)
	}
	return d
}

// chooseEntries finds the cheapest way for Go to call each procedure of m, which come first in d.
func (d *manifest) chooseEntries(m *ir.Module, compiled *object.Object) {
	g := callgraph.New(m)
	reach, procs := findReach(g), d.Procs
	isPlainC, quickStacks := findPlainC(reach), findQuickStacks(g, reach, compiled)
	for i, p := range m.Procs {
		if m.Symbols[p.Symbol].Static {
			continue
		}
		procs[0].Reach, procs[0].PlainC = reach[i]&loader.Anything, isPlainC(i)
		procs[0].QuickStack = quickStacks[i]
		procs = procs[1:]
	}
}

// addRuntimeProcs puts procs first, so that a procedure of the program's hides one of the same name.
func (d *manifest) addRuntimeProcs(procs []loader.Proc) { d.Procs = slices.Concat(procs, d.Procs) }

func namesNoUserFile(name string) bool {
	return name == "" || strings.HasPrefix(name, syntax.BuiltinPrefix)
}

func isThreaded(p *ir.Proc) bool {
	return p.Layout != nil && p.Layout.CheckHandler == rts.ThreadsCheck
}

// isPlain reports whether p would run on a thread's stack unawares.
func isPlain(p *ir.Proc) bool { return !isThreaded(p) && p.Style != ir.CEntry }

func (d *manifest) encode() []byte {
	notes, _ := json.Marshal(d) // fails only for types that JSON lacks
	return notes
}

// merge adds the manifest of an object file.
func (d *manifest) merge(notes []byte) error {
	var other manifest
	if err := json.Unmarshal(notes, &other); err != nil {
		return fmt.Errorf("the object does not describe its procedures: %w", err)
	}
	d.CalledByC = d.CalledByC || other.CalledByC
	d.Procs, d.Uses = append(d.Procs, other.Procs...), append(d.Uses, other.Uses...)
	d.SelfContained = append(d.SelfContained, other.SelfContained...)
	d.Excerpts = append(d.Excerpts, other.Excerpts...)
	d.Threaded, d.Plain = cmp.Or(d.Threaded, other.Threaded), cmp.Or(d.Plain, other.Plain)
	return nil
}
