package cmmc

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/loader"
	"github.com/cmmc/cmmc/rts"
)

// conventionVersion changes whenever code compiled before could not run beside code compiled after.
const conventionVersion = 1

// manifest is what linking and loading need to know beyond the code. Object files carry it.
type manifest struct {
	Version int
	Procs   []loader.Proc // those that are not static
	// A file that was written for the threaded runtime, and one that was not.
	Threaded, Plain string `json:",omitempty"`
}

func describe(m *cmm.Module) manifest {
	d := manifest{Version: conventionVersion, Procs: make([]loader.Proc, 0, len(m.Procs))}
	contained := findContained(m)
	quick := quickness{module: m, sizes: make([]int, len(m.Procs))}
	for _, p := range m.Procs {
		switch {
		case isThreaded(p) && d.Threaded == "":
			d.Threaded = cmp.Or(m.Sources.Position(p.Pos).File, "a module")
		case isPlain(p) && d.Plain == "":
			d.Plain = cmp.Or(m.Sources.Position(p.Pos).File, "a module")
		}
		s := &m.Symbols[p.Symbol]
		if s.Static {
			continue
		}
		proc := loader.Proc{Name: s.Name, Results: p.Results, CEntry: p.Style == cmm.CEntry || p.Export != nil, Contained: contained[s.Index]}
		if proc.Contained {
			proc.QuickStack = quick.stack(p)
		}
		if p.Style == cmm.HighLevel {
			proc.Params = make([]cmm.Type, len(p.Params))
			for i, param := range p.Params {
				proc.Params[i] = p.Locals[param].Type
			}
		}
		d.Procs = append(d.Procs, proc)
	}
	return d
}

func isThreaded(p *cmm.Proc) bool {
	return p.Layout != nil && p.Layout.CheckHandler == rts.ThreadsCheck
}

// isPlain reports whether p would run on a thread's stack unawares.
func isPlain(p *cmm.Proc) bool { return !isThreaded(p) && p.Style != cmm.CEntry }

func (d *manifest) encode() []byte {
	notes, _ := json.Marshal(d) // fails only for types that JSON lacks
	return notes
}

// merge adds the manifest of an object file.
func (d *manifest) merge(notes []byte) error {
	var other manifest
	err := json.Unmarshal(notes, &other)
	if err != nil || other.Version != conventionVersion {
		return fmt.Errorf("the object is from an incompatible cmmc (convention %d, not %d): compile it again", other.Version, conventionVersion)
	}
	d.Procs = append(d.Procs, other.Procs...)
	d.Threaded, d.Plain = cmp.Or(d.Threaded, other.Threaded), cmp.Or(d.Plain, other.Plain)
	return nil
}
