package ir

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
)

// String prints m as Cmm. The text of a checked module parses back to the same program, provided
// that its procedures share one [Layout]. Forms that only lowering makes are printed for people.
func (m *Module) String() string {
	w := printer{m: m}
	w.nameSymbols()
	w.layout()
	for i, s := range m.Signatures {
		w.printf("signature %s%s return %s;\n", w.signatures[i], typeList(s.Params), typeList(s.Results))
	}
	for id, s := range m.Symbols {
		if s.ThreadLocal && s.Kind == External {
			w.put("import tls ", w.symbols[id], ";\n")
		}
	}
	for i := range m.SourceTypes {
		w.sourceType(&m.SourceTypes[i])
	}
	for _, d := range m.Data {
		w.data(d)
	}
	for _, p := range m.Procs {
		w.proc(p)
	}
	return strings.TrimPrefix(w.text.String(), "\n")
}

// ProcPrinter returns a function that prints a procedure which uses the symbols of m, a line at a
// time. Each line comes with the index of its statement, or -1.
func (m *Module) ProcPrinter() func(p *Proc, line func(stmt int32, text string)) {
	w := printer{m: m}
	w.nameSymbols()
	return func(p *Proc, line func(int32, string)) {
		w.text.Reset()
		w.proc(p)
		text, start := w.text.String(), len("\n")
		give := func(stmt, end int) {
			for l := range strings.Lines(text[start:end]) {
				line(int32(stmt), strings.TrimSuffix(l, "\n"))
			}
			start = end
		}
		give(-1, w.bodyStart)
		for i, end := range w.stmtEnds {
			give(i, w.bodyStart+end)
		}
		give(-1, len(text))
	}
}

type printer struct {
	m    *Module
	text bytes.Buffer

	globals    Namespace
	symbols    []string // a name, or a string literal
	signatures []string

	p         *Proc
	names     Namespace
	locals    []string // empty until mentioned
	mentioned []LocalID
	labels    []string      // empty if the label need not be printed
	catches   map[int]*Stmt // by the end of a try: its start
	depth     int
	scopes    scopePrinter
	bodyStart int   // in text
	stmtEnds  []int // from bodyStart
}

func (w *printer) printf(format string, args ...any) { fmt.Fprintf(&w.text, format, args...) }

func (w *printer) put(pieces ...string) {
	for _, piece := range pieces {
		w.text.WriteString(piece)
	}
}

// list prints n things, with commas between them.
func (w *printer) list(open string, n int, item func(i int), closing string) {
	w.put(open)
	for i := range n {
		if i > 0 {
			w.put(", ")
		}
		item(i)
	}
	w.put(closing)
}

func (w *printer) nameSymbols() {
	m := w.m
	w.globals, w.symbols = Namespace{Taken: map[string]int{}}, make([]string, len(m.Symbols))
	for _, static := range []bool{false, true} { // those that others see choose first
		for id := 1; id < len(m.Symbols); id++ {
			s := &m.Symbols[id]
			if s.Static != static || s.Kind == LabelSymbol {
				continue
			}
			if text, ok := m.stringLiteral(SymbolID(id)); ok {
				w.symbols[id] = quote(text)
			} else if p := m.Proc(SymbolID(id)); p != nil && p.Info != nil {
				w.symbols[id] = w.globals.Claim(strings.TrimSuffix(s.Name, InfoSuffix), "proc", InfoSuffix)
			} else {
				w.symbols[id] = w.globals.Claim(s.Name, "data", "")
			}
		}
	}
	for _, s := range m.Signatures {
		w.signatures = append(w.signatures, w.globals.Claim(s.Name, "signature", ""))
	}
	for _, p := range m.Procs {
		if len(p.Addressed) > 0 {
			w.beginProc(p)
		}
		for _, a := range p.Addressed {
			w.symbols[a.Symbol] = LabelAddressText(w.symbols[p.Symbol], w.labels[a.Label])
		}
	}
}

func (w *printer) typeName(t Type, signature SignatureID) string {
	if signature != 0 {
		return w.signatures[signature-1]
	}
	return t.String()
}

func (w *printer) visibility(id SymbolID) {
	if s := &w.m.Symbols[id]; s.Static || s.Name == "" {
		w.put("static ")
	}
}

func (w *printer) beginProc(p *Proc) {
	w.p, w.names = p, Namespace{Taken: map[string]int{}, outer: &w.globals}
	w.locals = grow.Cleared(w.locals, len(p.Locals))
	w.nameLabels()
}

func (w *printer) proc(p *Proc) {
	w.beginProc(p)
	w.put("\n")
	w.header()
	w.put(" {\n")
	if p.CScratch != 0 {
		w.printf("  // %d bytes of C stack\n", p.CScratch)
	}

	// The statements come first, to show which locals need declaring.
	start, inHeader := w.text.Len(), len(w.mentioned)
	w.depth, w.stmtEnds = 1, w.stmtEnds[:0]
	w.beginScopes()
	for i := range p.Stmts {
		w.enterScope(p.Stmts[i].Scope)
		w.stmt(i)
		if i == len(p.Stmts)-1 {
			w.enterScope(0)
		}
		w.stmtEnds = append(w.stmtEnds, w.text.Len()-start)
	}
	body := string(w.text.Bytes()[start:])
	w.text.Truncate(start)
	for _, id := range w.mentioned[inHeader:] {
		w.put("  ", w.declaration(id), ";\n")
	}
	w.bodyStart = w.text.Len()
	w.put(body, "}\n")
	w.mentioned = w.mentioned[:0]
}

func (w *printer) local(id LocalID) string {
	if w.locals[id] == "" {
		w.locals[id], w.mentioned = w.names.Claim(w.p.Locals[id].Name, "v", ""), append(w.mentioned, id)
	}
	return w.locals[id]
}

func (w *printer) declaration(id LocalID) string {
	local := &w.p.Locals[id]
	return w.typeName(local.Type, local.Signature) + " " + w.local(id)
}

func (w *printer) header() {
	p := w.p
	w.visibility(p.Symbol)
	if p.Go != "" {
		w.put(`export "Go" `, quote(p.Go), " ")
	}
	switch {
	case p.Export != nil:
		w.put(`export "C" `, w.symbols[p.Symbol])
		w.exportSignature()
	case p.Info != nil:
		w.infoTable(strings.TrimSuffix(w.symbols[p.Symbol], InfoSuffix))
	case p.Style == CEntry:
		w.put(`foreign "C" `, w.symbols[p.Symbol])
	default:
		w.put(w.symbols[p.Symbol])
	}
	if p.Style != LowLevel && p.Export == nil {
		w.list("(", len(p.Params), func(i int) { w.put(w.declaration(p.Params[i]), place(p.ParamPlaces, i)) }, ")")
	}
	if p.Checks != 0 {
		spellings := [...]string{
			StackCheck: " checks(stack)", Preemption: " checks(preempt)", StackCheck | Preemption: " checks(stack, preempt)",
		}
		w.put(spellings[p.Checks])
	}
	for _, h := range HintNames {
		if p.Hints.Has(h.Hint) {
			w.put(" ", h.Name)
		}
	}
	if p.Display != "" {
		w.put(" display(", quote(p.Display), ")")
	}
}

func (w *printer) infoTable(name string) {
	p, t := w.p, w.p.Info
	texts := quote(t.Description) + ", " + quote(t.TypeName)
	switch t.Kind {
	case InfoPlain:
		w.printf("INFO_TABLE(%s, %d, %d, %d, %s) ", name, t.Ptrs, t.NPtrs, t.ClosureType, texts)
	case InfoConstr:
		w.printf("INFO_TABLE_CONSTR(%s, %d, %d, %d, %d, %s) ", name, t.Ptrs, t.NPtrs, t.Tag, t.ClosureType, texts)
	case InfoFun:
		if t.Arity != 0 {
			texts += ", " + strconv.Itoa(int(t.Arity))
		}
		texts += ", " + strconv.Itoa(int(t.FunType))
		w.printf("INFO_TABLE_FUN(%s, %d, %d, %d, %s) ", name, t.Ptrs, t.NPtrs, t.ClosureType, texts)
	case InfoSelector:
		w.printf("INFO_TABLE_SELECTOR(%s, %d, %d, %s) ", name, t.Offset, t.ClosureType, texts)
	case InfoRet:
		w.printf("INFO_TABLE_RET(%s, %d", name, t.ClosureType)
		for i, field := range slices.Concat([]Type{I64}, t.Frame) {
			if i < len(p.Fields) {
				w.put(", ", w.declaration(p.Fields[i]))
			} else if len(t.Frame) > 0 {
				w.put(", ", field.String(), " ", w.names.Claim("", "field", ""))
			}
		}
		w.put(")")
		if p.Style != LowLevel {
			w.put(" return ")
		}
	}
}

var hintTexts = [...]string{NoHint: "", HintPtr: ` "ptr"`, HintSigned: ` "signed"`}

func (w *printer) exportSignature() {
	x, params := w.p.Export, w.p.Params
	if x.Result.Struct != nil {
		params = params[1:]
	}
	w.list("(", len(params), func(i int) {
		if t := x.Params[i]; t.Struct != nil {
			w.cStruct(t.Struct)
			w.put(" ", w.local(params[i]))
		} else {
			w.put(w.declaration(params[i]), hintTexts[t.Hint])
		}
	}, ")")
	if x.Result.Struct != nil {
		w.put(" returns (")
		w.cStruct(x.Result.Struct)
		w.put(" ", w.local(w.p.Params[0]), ")")
	} else if x.Result.Type != Void {
		w.put(" returns (", x.Result.Type.String(), hintTexts[x.Result.Hint], ")")
	}
}

func (w *printer) cStruct(s *CStruct) {
	w.list(s.Keyword()+"{", len(s.Members), func(i int) {
		member := s.Members[i]
		if member.Struct != nil {
			w.cStruct(member.Struct)
		} else {
			w.put(member.Type.String())
		}
		if member.Count != 0 {
			w.printf("[%d]", member.Count)
		}
		if member.Bits != 0 {
			w.printf(": %d", member.Bits)
		}
	}, "}")
}

func place(places []Place, i int) string {
	if len(places) == 0 {
		return ""
	}
	return [...]string{InOrder: "", OnStack: " /* on the stack */", ResultAddress: " /* result address */"}[places[i]]
}
