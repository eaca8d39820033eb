package gopackage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// procPrinter writes a flattened procedure as a Go function. Go refuses a variable or a label that is not used, and
// its vet refuses code that cannot be reached, so it leaves those out.
type procPrinter struct {
	*plainFile
	p           *ir.Proc
	name        string
	resultTypes []string

	body     strings.Builder
	reached  []int  // statements, in order
	isRead   []bool // by local
	isTarget []bool // by label
	words    uint64 // reserved so far
	shown    string
}

func (w *procPrinter) print(paramTypes []string) {
	p := w.p
	w.isRead, w.isTarget = make([]bool, len(p.Locals)), make([]bool, len(p.Labels))
	w.findReached()
	w.printBody() // which finds what is used
	w.printBody()

	var params []string
	var start strings.Builder
	for i, id := range p.Params {
		params = append(params, fmt.Sprintf("p%d %s", i, paramTypes[i]))
		if convert := typeName(p.Locals[id].Type); w.isRead[id] && paramTypes[i] == "bool" {
			fmt.Fprintf(&start, "%s = %s(%s(p%d))\n", w.local(id), convert, w.helper("Truth"), i)
		} else if w.isRead[id] {
			fmt.Fprintf(&start, "%s = %s(p%d)\n", w.local(id), convert, i)
		}
	}
	w.printf("func %s(%s) (%s) {\n", w.name, strings.Join(params, ", "), strings.Join(w.resultTypes, ", "))
	w.declareLocals()
	if w.words > 0 {
		w.printf("frame := %sFrames.Get().(*[%d]uint64)\ndefer %[1]sFrames.Put(frame)\n", w.name, w.words)
	}
	w.printf("%s%s}\n", &start, &w.body)
	if w.words > 0 {
		w.printf("\nvar %sFrames = %s{New: func() any { return new([%d]uint64) }}\n", w.name, w.from("sync", "Pool"), w.words)
	}
}

func (w *procPrinter) declareLocals() {
	const mostInLine = 12
	for _, t := range []ir.Type{ir.I64, ir.I32, ir.I16, ir.I8, ir.F64, ir.F32} {
		var names []string
		for id, local := range w.p.Locals {
			if w.isRead[id] && local.Type == t {
				names = append(names, w.local(ir.LocalID(id)))
			}
		}
		for line := range slices.Chunk(names, mostInLine) {
			w.printf("var %s %s\n", strings.Join(line, ", "), typeName(t))
		}
	}
}

// local ends in its number, so that it hides no other name.
func (w *procPrinter) local(id ir.LocalID) string {
	if name := w.p.Locals[id].Name; isPlainName(name) && !strings.HasPrefix(name, helperPrefix) {
		return fmt.Sprintf("%s_%d", name, id)
	}
	return fmt.Sprintf("t_%d", id)
}

func (w *procPrinter) findReached() {
	p := w.p
	places := p.LabelPlaces()
	isReached := make([]bool, len(p.Stmts))
	reach := func(i int) {
		if !isReached[i] {
			isReached[i], w.reached = true, append(w.reached, i)
		}
	}
	reach(0)
	for next := 0; next < len(w.reached); next++ {
		i := w.reached[next]
		p.EachTarget(&p.Stmts[i], func(l ir.LabelID) { reach(places[l]) })
		if s := &p.Stmts[i]; p.Passes(s) && (s.Kind != ir.StmtPrim || !p.Calls[s.Index].Prim.NeverReturns()) {
			reach(i + 1)
		}
	}
	slices.Sort(w.reached)
}

func (w *procPrinter) line(format string, args ...any) { fmt.Fprintf(&w.body, format+"\n", args...) }

func (w *procPrinter) printBody() {
	w.body.Reset()
	w.words, w.shown = 0, ""
	for n, i := range w.reached {
		s, next := &w.p.Stmts[i], ir.NoLabel
		if n+1 < len(w.reached) && w.p.Stmts[w.reached[n+1]].Kind == ir.StmtLabel {
			next = w.p.Stmts[w.reached[n+1]].Label()
		}
		if place := w.place(s.Pos); place != w.shown && s.Kind != ir.StmtLabel && s.Kind != ir.StmtGoto {
			w.shown = place
			w.line("%s", w.sourceComment(s.Pos))
		}
		w.statement(s, next)
	}
}

func (w *procPrinter) goTo(l ir.LabelID) string {
	w.isTarget[l] = true
	return fmt.Sprint("goto L", l)
}

// statement need not go to the label that comes next.
func (w *procPrinter) statement(s *ir.Stmt, next ir.LabelID) {
	switch s.Kind {
	case ir.StmtLabel:
		if w.isTarget[s.Label()] {
			w.line("L%d:", s.Label())
		}
	case ir.StmtGoto:
		if s.Label() != next {
			w.line("%s", w.goTo(s.Label()))
		}
	case ir.StmtIf:
		if s.Label() == next {
			w.line("if !%s {\n%s\n}", w.condition(s.X), w.goTo(s.Else))
			return
		}
		w.line("if %s {\n%s\n}", w.condition(s.X), w.goTo(s.Label()))
		if s.Else != next {
			w.line("%s", w.goTo(s.Else))
		}
	case ir.StmtSwitch:
		w.printSwitch(s)
	case ir.StmtAssign:
		if x := &w.p.Exprs[s.X]; x.Kind != ir.ExprLocal || x.Local() != s.Local() {
			w.assign(s.Local(), w.expr(s.X))
		}
	case ir.StmtStore:
		w.store(s.Type, w.expr(s.X), w.exprAs(s.Type, s.Y))
	case ir.StmtReserve:
		w.assign(s.Local(), fmt.Sprintf("uint64(uintptr(%s(&frame[%d])))", w.from("unsafe", "Pointer"), w.words))
		w.words += max(w.p.Exprs[s.X].Bits(), 1)
	case ir.StmtReturn:
		w.printReturn(w.p.Calls[s.Index].Args)
	case ir.StmtPrim:
		w.primitive(s, &w.p.Calls[s.Index])
	}
}

func (w *procPrinter) assign(id ir.LocalID, value string) {
	if w.isRead[id] {
		w.line("%s = %s", w.local(id), value)
	} else {
		w.line("_ = %s", value)
	}
}

func (w *procPrinter) store(t ir.Type, address, value string) {
	if t.IsFloat() {
		value = w.from("math", fmt.Sprintf("Float%dbits(%s)", t.Bits(), value))
	}
	w.line("%s(%s, %s)", w.helper(fmt.Sprint("Store", t.Bits())), address, value)
}

func (w *procPrinter) printSwitch(s *ir.Stmt) {
	table := &w.p.Switches[s.Index]
	w.line("switch %s {", w.exprAs(ir.I64, s.X))
	for i := 0; i < len(table.Cases); {
		label := table.Cases[i].Label
		var values []string
		for ; i < len(table.Cases) && table.Cases[i].Label == label; i++ {
			values = append(values, number(table.Cases[i].Value))
		}
		w.line("case %s:\n%s", strings.Join(values, ", "), w.goTo(label))
	}
	if table.Default == ir.NoLabel {
		w.line("default:\npanic(%q)\n}", w.trapMessage(ir.TrapNoCase, s.Pos))
	} else {
		w.line("default:\n%s\n}", w.goTo(table.Default))
	}
}

func (w *procPrinter) printReturn(args []ir.ExprID) {
	values := make([]string, len(args))
	for i, arg := range args {
		if goType := w.resultTypes[i]; goType == "bool" {
			values[i] = w.condition(arg)
		} else if _, isConstant := w.p.ConstantValue(arg); isConstant && scalars[goType].kind != floatKind {
			values[i] = fmt.Sprintf("%s(%s(%s))", goType, w.helper("Variable"), w.exprAs(ir.I64, arg))
		} else {
			values[i] = goType + "(" + w.expr(arg) + ")"
		}
	}
	w.line("return %s", strings.Join(values, ", "))
}

// atomicUpdates gives the new value from the old one and the operands x and y.
var atomicUpdates = map[ir.Prim]string{
	ir.PrimAtomicLoad: "old", ir.PrimAtomicStore: "x", ir.PrimXchg: "x", ir.PrimCmpXchg: "cmmSelect(old == x, y, old)",
	ir.PrimFetchAdd: "old + x", ir.PrimFetchAnd: "old & x", ir.PrimFetchOr: "old | x", ir.PrimFetchXor: "old ^ x",
}

func (w *procPrinter) primitive(s *ir.Stmt, call *ir.Call) {
	switch call.Prim {
	case ir.PrimTrap:
		w.line("panic(%q)", w.trapMessage(ir.Trap(w.p.Exprs[call.Args[0]].Bits()), s.Pos))
	case ir.PrimFence:
		w.line("%s.Add(1)", w.helper("Fence"))
	case ir.PrimPrefetch, ir.PrimTouch:
	default:
		operands := [...]string{"0", "0", "0"}
		for i, arg := range call.Args {
			operands[i] = w.exprAs(ir.I64, arg)
		}
		old := fmt.Sprintf("%s(%s(%s, %d, %s, %s, func(old, x, y uint64) uint64 { return %s }))",
			typeName(s.Type), w.helper("Atomic"), operands[0], s.Type.Bits(), operands[1], operands[2], atomicUpdates[call.Prim])
		if len(call.Results) > 0 {
			w.assign(call.Results[0], old)
		} else {
			w.line("_ = %s", old)
		}
	}
}
