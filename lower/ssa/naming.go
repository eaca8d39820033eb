package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Naming says that a value is that of a local of the source, for a debugger. It is no use of the value, and so changes
// no code. A pass that gives the value's ID another meaning must forget it.
type Naming struct {
	Value    ID
	Local    ir.LocalID
	From, To int32 // it holds at the start of these statements, but for the last
	Inlined  int32 // as ir.Stmt.Inlined; the local and the statements are those of that callee
}

// namedValue reads through copies, and through a cast that no block lists, to the value that a naming stands for.
func (c *Copier) namedValue(f *Func, id ID) ID {
	for {
		id = f.Resolve(id)
		if v := &f.Values[id]; c.values[id] != 0 || v.Op != ToPtr && v.Op != ToWord {
			return id
		}
		id = f.Values[id].Args[0]
	}
}

// saveNamings keeps those whose values are saved, and those of constants. It leaves the saved values as they are.
func (c *Copier) saveNamings(f, saved *Func) {
	for _, n := range f.Namings {
		if f.IsNameless(n.Value) {
			continue
		}
		id := c.namedValue(f, n.Value)
		n.Value = c.values[id]
		if v := f.Values[id]; n.Value == 0 && v.Op == Const {
			saved.namedConstants = append(saved.namedConstants, v)
			n.Value = -ID(len(saved.namedConstants))
		}
		if n.Value != 0 {
			saved.Namings = append(saved.Namings, n)
		}
	}
}

func (c *Copier) pasteNamings(f, saved *Func) {
	for _, n := range saved.Namings {
		if n.Value < 0 {
			n.Value = f.NewValue(saved.namedConstants[-n.Value-1]) // which nothing else can find
		} else {
			n.Value = c.values[n.Value]
		}
		f.Namings = append(f.Namings, n)
	}
}

// Unname is for a value that no longer stands for one thing in the source, as when it has been cloned.
func (f *Func) Unname(id ID) {
	if len(f.Namings) > 0 {
		f.nameless = grow.Padded(f.nameless, int(id)+1)
		f.nameless[id] = true
	}
}

// IsNameless reports whether Unname was called for a value, or for one that it is a copy or a cast of.
func (f *Func) IsNameless(id ID) bool {
	for {
		if int(id) < len(f.nameless) && f.nameless[id] {
			return true
		}
		v := &f.Values[id]
		if v.Op != Copy && v.Op != ToPtr && v.Op != ToWord {
			return false
		}
		id = v.Args[0]
	}
}

// UnnameLoops forgets the values that were in loops when f was last analysed.
func (f *Func) UnnameLoops() {
	f.Namings = slices.DeleteFunc(f.Namings, func(n Naming) bool {
		inLoop := func(id ID) bool { return f.Values[id].Block != NoBlock && f.Blocks[f.Values[id].Block].Loop != 0 }
		return inLoop(f.Resolve(n.Value))
	})
}
