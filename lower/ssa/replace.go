package ssa

import "github.com/cmmc/cmmc/internal/ir"

// Replace makes every use of id mean `by`.
func (f *Func) Replace(id, by ID) {
	v := &f.Values[id]
	v.Op, v.Base, v.Args = Copy, NoBase, [3]ID{by}
}

// Resolve reads through copies.
func (f *Func) Resolve(id ID) ID {
	if f.Values[id].Op != Copy {
		return id
	}
	return f.resolveChain(id)
}

func (f *Func) resolveChain(id ID) ID {
	root := id
	for f.Values[root].Op == Copy {
		root = f.Values[root].Args[0]
	}
	for id != root {
		link := &f.Values[id].Args[0]
		id, *link = *link, root
	}
	return root
}

// SetAddress changes the address operand of a load or a store.
func (f *Func) SetAddress(access, address ID) {
	args := f.Args(&f.Values[access])
	args[len(args)-1] = address
}

// ReplaceLoad makes a load into what it would read after a store of a value.
func (f *Func) ReplaceLoad(id, stored ID) {
	f.Replace(id, stored)
	if t := f.Values[id].From; t.IsSubword() {
		mask := f.Int(t.Mask())
		v := &f.Values[id]
		v.Op, v.Type, v.From, v.Args[1], v.Aux = ir.And, ir.I64, ir.Void, mask, 0
	}
}

// RemoveIdlePhis replaces the variables that a loop does not change, which simplifying cannot tell
// until it has passed the header.
func (f *Func) RemoveIdlePhis() {
	for i := len(f.Loops) - 1; i > 0; i-- {
		for _, id := range f.Blocks[f.Loops[i].Header].Phis {
			only, several := ID(0), f.Values[id].Op != Phi
			for _, arg := range f.Args(&f.Values[id]) {
				arg = f.Resolve(arg)
				if arg != id && arg != only {
					only, several = arg, several || only != 0
				}
			}
			if !several {
				f.Replace(id, only)
			}
		}
	}
}
