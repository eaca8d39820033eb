package ir

import (
	"math"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
)

// placesNext reports whether the statement after the ith places label.
func (p *Proc) placesNext(i int, label LabelID) bool {
	return i+1 < len(p.Stmts) && p.Stmts[i+1].Kind == StmtLabel && p.Stmts[i+1].Label() == label
}

// nameLabels names the labels that the text has to mention.
func (w *printer) nameLabels() {
	p := w.p
	w.labels = grow.Cleared(w.labels, len(p.Labels))
	w.catches = map[int]*Stmt{}
	needed := make([]bool, len(p.Labels))
	for _, a := range p.Addressed {
		needed[a.Label] = true
	}
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == StmtIf && p.placesNext(i, s.Else) {
			needed[s.Label()] = true
		} else {
			p.EachTarget(s, func(label LabelID) { needed[label] = true })
		}
	}
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == StmtLabel && (needed[s.Label()] || p.Labels[s.Label()].Name != "") {
			w.labels[s.Label()] = w.names.Claim(p.Labels[s.Label()].Name, "l", "")
		}
	}
}

func (w *printer) indent() { w.put(strings.Repeat("  ", min(w.depth, 16))) }

func (w *printer) stmt(i int) {
	s := &w.p.Stmts[i]
	switch s.Kind {
	case StmtLabel:
		if name := w.labels[s.Label()]; name != "" {
			w.put(name, ":\n")
		}
		return
	case StmtEnd:
		w.depth--
	}
	w.indent()
	switch s.Kind {
	case StmtAssign:
		w.put(w.local(s.Local()), " = ")
		w.exprThen(s.X, ";")
	case StmtSetReg:
		w.put(s.Reg().Name(s.Type), " = ")
		w.exprThen(s.X, ";")
	case StmtStore:
		w.put(w.typeName(s.Type, SignatureID(s.Index)), "[")
		w.exprThen(s.X, "] = ")
		w.exprThen(s.Y, ";")
	case StmtGoto:
		w.put("goto ", w.labels[s.Label()], ";")
	case StmtIf:
		w.put("if (")
		w.exprThen(s.X, ") ")
		w.put([...]string{"(likely: False) ", "", "(likely: True) "}[s.Likely-Unlikely], "goto ", w.labels[s.Label()], ";")
		if !w.p.placesNext(i, s.Else) {
			w.put("\n")
			w.indent()
			w.put("goto ", w.labels[s.Else], ";")
		}
	case StmtSwitch:
		w.switchStmt(s, &w.p.Switches[s.Index])
	case StmtReserve:
		w.put("reserve ")
		w.exprThen(s.X, " = ")
		w.put(w.local(s.Local()))
		if s.Y != 0 {
			w.put(" align ")
			w.expr(s.Y)
		}
		w.put(" {")
		w.depth++
	case StmtTry:
		w.put("try {")
		w.depth++
		w.catches[EndOfScope(w.p.Stmts, i)] = s
	case StmtPoll:
		w.put("poll;")
	case StmtEnd:
		w.put("}")
		if opening := w.catches[i]; opening != nil {
			w.put(" catch (", w.local(opening.Local()), ") { goto ", w.labels[opening.Else], "; }")
		}
	default:
		w.call(s, &w.p.Calls[s.Index])
	}
	if s.Inlined != 0 {
		w.put(" // from ", w.symbols[w.p.Inlined[s.Inlined-1].Callee])
	}
	w.put("\n")
}

func (w *printer) switchStmt(s *Stmt, table *Switch) {
	if table.OnAddress {
		w.put("goto *")
		w.operand(s.X, NoOp)
		w.put(";")
		return
	}
	w.put("switch ")
	if table.HasRange {
		w.printf("[%d .. %d] ", table.Low, table.High)
	}
	w.put("(")
	w.exprThen(s.X, ") {\n")
	for _, k := range table.Cases {
		w.indent()
		w.printf("  case %d: goto %s;\n", k.Value, w.labels[k.Label])
	}
	if table.Default != NoLabel {
		w.indent()
		w.put("  default: goto ", w.labels[table.Default], ";\n")
	}
	w.indent()
	w.put("}")
}

func (w *printer) exprs(ids []ExprID) { w.list("(", len(ids), func(i int) { w.expr(ids[i]) }, ")") }

func (w *printer) prim(prim Primitive, args []ExprID) {
	if !prim.Prim.IsMacro() {
		w.put("prim %")
	}
	w.put(prim.String())
	w.list("(", len(args), func(i int) {
		// Words print without their type, so one made of literals would be read back at the primitive's width.
		e := &w.p.Exprs[args[i]]
		mayBeUntyped := e.Type == I64 && (e.Kind == ExprConst || e.Kind == ExprOp && e.Op != Lobits)
		if mayBeUntyped && prim.Prim.MixesWords() && prim.Type != I64 && (i > 0 || prim.Signature().Args[0] != I64) {
			w.put("%lobits64(")
			w.exprThen(args[i], ")")
		} else {
			w.expr(args[i])
		}
	}, ")")
}

func (w *printer) call(s *Stmt, call *Call) {
	if len(call.Results) > 0 && !call.StructResult {
		w.list("(", len(call.Results), func(i int) { w.resultLocal(call, i) }, ") = ")
	}
	switch s.Kind {
	case StmtCall, StmtJump, StmtRawJump:
		w.transfer(s, call)
	case StmtCCall:
		w.cCall(call)
	case StmtPrim:
		w.prim(Primitive{call.Prim, s.Type, call.Order}, call.Args)
	case StmtReturn:
		w.put("return ")
		w.list("(", len(call.Args), func(i int) { w.result(call.Args[i], i) }, ")")
	case StmtPush:
		w.put("push ")
		w.exprs(call.Frame)
		w.put(" {")
		w.depth++
		return
	}
	if call.NeverReturns {
		w.put(" never returns")
	}
	w.put(";")
}

func (w *printer) resultLocal(call *Call, i int) {
	if i == len(call.OwnResults()) {
		w.put(`"errno" `)
	}
	w.put(w.local(call.Results[i]))
}

// result spells out the type of a literal that another return could otherwise decide.
func (w *printer) result(id ExprID, i int) {
	e := &w.p.Exprs[id]
	if e.Kind == ExprConst && i < len(w.p.Results) && !compatible(e.Type, w.p.Results[i]) {
		w.put(constantText(e.Type, e.Bits(), true))
	} else {
		w.expr(id)
	}
}

// target prints what is called, in parentheses unless it is a name that stands for itself.
func (w *printer) target(call *Call, localIsBare bool) {
	switch e := &w.p.Exprs[call.Target]; {
	case e.Kind == ExprSymbol, e.Kind == ExprLocal && localIsBare:
		w.expr(call.Target)
	case e.Kind == ExprLoad:
		w.put("(", w.typeName(e.Type, call.Signature), "[")
		w.exprThen(e.Args[0], "])")
	default:
		w.put("(")
		w.exprThen(call.Target, ")")
	}
}

func (w *printer) transfer(s *Stmt, call *Call) {
	if s.Kind == StmtCall {
		w.put("call ")
	} else {
		w.put("jump ")
	}
	w.target(call, true)
	if s.Kind == StmtRawJump {
		var live []string
		for r := range NumRegs {
			if call.Live.Has(r) {
				live = append(live, r.String())
			}
		}
		if call.Live == AllArgRegs {
			live = []string{"*"}
		}
		w.put(" [", strings.Join(live, ", "), "]")
		return
	}
	if len(call.Frame) > 0 {
		w.exprs(call.Frame)
	}
	w.exprs(call.Args)
	if call.Word != 0 {
		w.put(" with (")
		w.exprThen(call.Word, ")")
	}
}

func (w *printer) cCall(call *Call) {
	argument := func(i int) {
		if len(call.Structs) > 0 && call.Structs[i] != nil {
			w.cStruct(call.Structs[i])
			w.put("[")
			w.exprThen(call.Args[i], "]")
			return
		}
		w.exprThen(call.Args[i], place(call.Places, i))
		if len(call.Hints) > 0 {
			w.put(hintTexts[call.Hints[i]])
		}
	}
	first := 0
	if call.StructResult {
		w.put("(")
		argument(0)
		if call.Errno {
			w.put(", ")
			w.resultLocal(call, 0)
		}
		w.put(") = ")
		first = 1
	}
	w.put(`foreign "C" `)
	w.target(call, false)
	w.list("(", len(call.Args)-first, func(i int) { argument(first + i) }, ")")
	w.put([...]string{Unsafe: "", Safe: ` "safe"`, Interruptible: ` "interruptible"`}[call.Safety])
}

func (w *printer) exprThen(id ExprID, after string) {
	w.expr(id)
	w.put(after)
}

func (w *printer) expr(id ExprID) {
	switch e := &w.p.Exprs[id]; e.Kind {
	case ExprConst:
		w.put(constantText(e.Type, e.Bits(), e.Type != I64 && e.Type != F64))
	case ExprLocal:
		w.put(w.local(e.Local()))
	case ExprReg:
		w.put(e.Reg().Name(e.Type))
	case ExprSymbol:
		w.put(w.symbols[e.Symbol()])
	case ExprLoad:
		w.put(e.Type.String(), "[")
		w.exprThen(e.Args[0], "]")
	case ExprOp:
		if infix := ops[e.Op].infix; infix != "" {
			w.operand(e.Args[0], e.Op)
			w.put(" ", infix, " ")
			w.operand(e.Args[1], NoOp)
		} else if e.Op == LaneMake.Op() {
			w.put(e.Type.String())
			w.exprs(w.p.Listed(nil, e.Args[0]))
		} else {
			w.put("%", e.Op.Name(e.Type))
			w.exprs(e.Operands())
		}
	case ExprFrameLow:
		w.put("%frame_low()")
	case ExprCScratch:
		w.put("%c_scratch()")
	}
}

// operand puts an infix operation in parentheses, unless it goes on a chain of its own kind.
func (w *printer) operand(id ExprID, chain Op) {
	e := &w.p.Exprs[id]
	additive := func(op Op) bool { return op == Add || op == Sub }
	chained := e.Op == chain && !chain.IsCondition() || additive(e.Op) && additive(chain)
	if e.Kind == ExprOp && ops[e.Op].infix != "" && !chained {
		w.put("(")
		w.exprThen(id, ")")
	} else {
		w.expr(id)
	}
}

// constantText writes a constant so that it binds as tightly as a literal.
func constantText(t Type, bits uint64, withType bool) string {
	const small = 1 << 20
	var text string
	switch x := t.Float(bits); {
	case t.IsFloat() && (math.IsNaN(x) || math.IsInf(x, 0)):
		return "%bitcast(0x" + strconv.FormatUint(bits, 16) + "::bits" + strconv.Itoa(t.Bits()) + ")"
	case t.IsFloat():
		text = strconv.FormatFloat(x, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
	case bits < small || t == I64 && -bits < small:
		text = strconv.FormatInt(int64(bits), 10)
	default:
		text = "0x" + strconv.FormatUint(bits, 16)
	}
	if withType {
		text += "::" + t.String()
	}
	if text[0] == '-' {
		return "(" + text + ")"
	}
	return text
}
