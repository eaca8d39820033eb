package ir

import (
	"cmp"
	"fmt"

	"github.com/cmmc/cmmc/internal/spelling"
)

// The closure types whose objects are not sized by Ptrs and NPtrs alone, or not under every runtime.
const (
	lastFun         = 14 // the constructors and the functions come first
	ArrayOfBytes    = 42
	ArrayOfPointers = 44
	lastArray       = 46 // those after arrayOfBytes hold pointers
)

func (t *InfoTable) isArray() bool {
	return ArrayOfBytes <= t.ClosureType && t.ClosureType <= lastArray
}

// DescribesObjects reports whether the runtime's collector takes the layout of every object but an
// array from Ptrs and NPtrs. GHC's has more kinds, and a program's own may have any.
func (l *Layout) DescribesObjects() bool { return l != nil && l.Suspend != "" && !l.GHC }

// HasFixedSize reports whether an object with this table is Ptrs pointers and then NPtrs other words.
func (t *InfoTable) HasFixedSize(l *Layout) bool {
	if l.DescribesObjects() {
		return !t.isArray()
	}
	return Constr <= t.ClosureType && t.ClosureType <= lastFun
}

// ObjectTable returns the table that a symbol stands for as the info pointer of a new object in p, if
// that is known. The size is 0 if it is no constant. A mistake is described in the second result.
func (m *Module) ObjectTable(p *Proc, info SymbolID, bytes uint64) (*InfoTable, string) {
	owner, name := m.Proc(info), m.Symbols[info].Name
	switch {
	case m.Symbols[info].Kind == DataSymbol && name == "" && m.Data[m.Symbols[info].Index].isString():
		return nil, "an object starts with an info pointer, and this is a string"
	case owner == nil:
		return nil, ""
	case owner.Info == nil:
		return nil, fmt.Sprintf("an object starts with an info pointer, and '%s' has no info table", name)
	case owner.Info.Kind == InfoRet:
		return nil, fmt.Sprintf("'%s' describes a stack frame, not an object", name)
	}
	t := owner.Info
	if want := (1 + uint64(t.Ptrs) + uint64(t.NPtrs)) * WordSize; t.HasFixedSize(p.Layout) && cmp.Or(bytes, want) != want {
		return nil, fmt.Sprintf("the object has %d bytes, but '%s' describes %d: the info pointer, %s and %s",
			bytes, name, want, spelling.Count(int(t.Ptrs), "pointer"), spelling.Count(int(t.NPtrs), "other word"))
	}
	return t, ""
}

func (d *Data) isString() bool { return len(d.Items) == 2 && d.Items[1].Kind == ItemBytes }

// checkNew compares the operands of a PrimCheckNew.
func (c *checker) checkNew(call *Call) {
	info := &c.p.Exprs[call.Args[0]]
	if info.Kind != ExprSymbol {
		return
	}
	bytes, known := c.constant(call.Args[1])
	if !known {
		bytes = 0
	}
	if _, mistake := c.m.ObjectTable(c.p, info.Symbol(), bytes); mistake != "" {
		c.errorf(info.Pos, "%s", mistake).notef(c.m.Symbols[info.Symbol()].Pos, "defined here")
	}
}
