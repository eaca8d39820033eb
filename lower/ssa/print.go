package ssa

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
)

var opNames = [NumOps]string{
	Const: "const", Symbol: "symbol", Copy: "copy", ToPtr: "toptr", ToWord: "toword", Result: "result",
	Load: "load", PollDue: "polldue", TableAddress: "table", BaseAddress: "address", Store: "store", SetBase: "set", AdjustSp: "adjustsp",
	AtomicLoad: "atomicload", AtomicStore: "atomicstore", Xchg: "xchg", CmpXchg: "cmpxchg",
	FetchAdd: "fetchadd", FetchAnd: "fetchand", FetchOr: "fetchor", FetchXor: "fetchxor",
	FillWords: "fill", CopyWords: "copywords", Fence: "fence", Prefetch: "prefetch", Entry: "entry", Trap: "trap", Phi: "phi", Lanes: "lanes", Call: "call",
	CCall: "ccall", Syscall: "syscall", Jump: "jump", Return: "return", ReturnToC: "returntoc",
}

// opName names an operation of this package or of cmm.
func opName(op cmm.Op) string {
	if op < cmm.NumOps {
		return op.String()
	}
	return opNames[op]
}

func (b Base) String() string {
	return [...]string{"", "Sp", "BaseReg", "MachSp", "callarea", "cargs", "cparams", "cscratch", "framelow", "locals"}[b]
}

// LineWriter receives a dump one line at a time, with the statement that each line comes from.
type LineWriter func(stmt int32, text string)

// Print describes the reachable blocks of f.
func (f *Func) Print(line LineWriter) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		line(NoStmt, f.BlockHeading(id))
		for _, values := range [][]ID{b.Phis, b.Code} {
			for _, v := range values {
				line(f.Values[v].Stmt, "  "+f.Describe(v))
			}
		}
		switch b.Kind {
		case Goto:
			line(b.Stmt, "  goto"+BlockList(b.Succs))
		case If:
			line(b.Stmt, fmt.Sprintf("  if %s then b%d else b%d", f.Name(b.Control), b.Succs[0], b.Succs[1]))
		case Switch:
			text := []byte("  switch " + f.Name(b.Control))
			for _, c := range b.Table.Cases {
				text = fmt.Appendf(text, " %d:b%d", c.Value, b.Succs[c.Succ])
			}
			if b.Table.Default >= 0 {
				text = fmt.Appendf(text, " default:b%d", b.Succs[b.Table.Default])
			}
			line(b.Stmt, string(text))
		case Exit:
		}
	}
}

// BlockHeading is the line that opens a block in a dump.
func (f *Func) BlockHeading(id BlockID) string {
	b := &f.Blocks[id]
	text := fmt.Sprintf("b%d:", id)
	if len(b.Preds) > 0 {
		text += " from" + BlockList(b.Preds)
	}
	if b.Loop != 0 {
		text += fmt.Sprintf(", loop depth %d", f.Loops[b.Loop].Depth)
	}
	if b.Cold {
		text += ", cold"
	}
	return text
}

// BlockList names the blocks, each after a space.
func BlockList(blocks []BlockID) string {
	var text []byte
	for _, b := range blocks {
		text = fmt.Appendf(text, " b%d", b)
	}
	return string(text)
}

// Name is how a value appears as an operand.
func (f *Func) Name(id ID) string {
	switch v := &f.Values[id]; {
	case v.Op == Symbol && f.Module.Symbols[v.Symbol()].Name == "":
		return fmt.Sprintf("&data%d%+d", v.Symbol(), v.Aux)
	case v.Op == Symbol:
		return fmt.Sprintf("&%s%+d", f.Module.Symbols[v.Symbol()].Name, v.Aux)
	case v.Op == Const && v.Type.IsFloat():
		return fmt.Sprintf("%s(%#x)", v.Type, uint64(v.Aux))
	case v.Op == VectorConst:
		return f.Vectors[v.Aux].String()
	case v.Op == Const:
		return fmt.Sprint(v.Aux)
	}
	return fmt.Sprintf("v%d", id)
}

// Describe is the definition of a value.
func (f *Func) Describe(id ID) string {
	v := &f.Values[id]
	var text strings.Builder
	if v.Type != cmm.Void {
		fmt.Fprintf(&text, "%s v%d = ", v.Type, id)
	}
	text.WriteString(opName(v.Op))
	aux := v.Aux
	if op, n := v.LaneOp(); v.Op == Lanes {
		text.WriteString("." + op.String())
		aux = n
	}
	if v.From != cmm.Void {
		text.WriteString("." + v.From.String())
	}
	if v.Op == Result {
		return text.String() + " " + abi.Port(v.Aux).String()
	}
	for i, arg := range f.Args(v) {
		text.WriteString(" ")
		if v.Op >= Call && f.Calls[v.Aux].Ports[i] != abi.TargetPort {
			text.WriteString(f.Calls[v.Aux].Ports[i].String() + "=")
		}
		text.WriteString(f.Name(arg))
	}
	if v.Base != NoBase {
		text.WriteString(" " + v.Base.String())
	}
	if aux != 0 && v.Op < Call {
		fmt.Fprintf(&text, " %+d", aux)
	}
	return text.String()
}
