package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// Naming says that a value is that of a local of the source, for a debugger. It is no use of the value, and so changes
// no code. A pass that gives the value's ID another meaning must delete it.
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

// UnnameLoops forgets the values that were in loops when f was last analysed.
func (f *Func) UnnameLoops() {
	f.Namings = slices.DeleteFunc(f.Namings, func(n Naming) bool {
		inLoop := func(id ID) bool { return f.Values[id].Block != NoBlock && f.Blocks[f.Values[id].Block].Loop != 0 }
		return inLoop(f.Resolve(n.Value))
	})
}

// Context is a statement of a procedure, or of a call that is inlined in it.
type Context struct{ Inlined, Stmt int32 }

// ContextOf gives that of a value's Stmt.
func (f *Func) ContextOf(stmt int32) Context {
	if stmt != NoStmt && f.Proc.Stmts[stmt].Inlined != 0 {
		stub := &f.Proc.Stmts[stmt]
		return Context{stub.Inlined, stub.Index}
	}
	return Context{0, stmt}
}

// CallerOf gives the statement of an inlined call.
func (f *Func) CallerOf(inlined int32) Context {
	call := &f.Proc.Inlined[inlined-1]
	return Context{call.Parent, call.Stmt}
}
