package ssa

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

var opNames = [NumOps]string{
	Const: "const", Symbol: "symbol", Copy: "copy", ToPtr: "toptr", ToWord: "toword", Result: "result",
	LabelNumber: "labelnumber",
	Load:        "load", PollDue: "polldue", TableAddress: "table", BaseAddress: "address", Store: "store", SetBase: "set", AdjustSp: "adjustsp",
	AtomicLoad: "atomicload", AtomicStore: "atomicstore", Xchg: "xchg", CmpXchg: "cmpxchg",
	FetchAdd: "fetchadd", FetchAnd: "fetchand", FetchOr: "fetchor", FetchXor: "fetchxor",
	MaskedLoad: "maskedload", MaskedStore: "maskedstore",
	FillWords: "fill", CopyWords: "copywords", Fence: "fence", Prefetch: "prefetch",
	Features: "features", Keep: "keep", SavingPoll: "savingpoll", Entry: "entry", Trap: "trap", Phi: "phi", Lanes: "lanes", Call: "call",
	CCall: "ccall", Syscall: "syscall", Jump: "jump", Return: "return", ReturnToC: "returntoc",
}

// opName names an operation of this package or of cmm.
func opName(op ir.Op) string {
	if op.IsLanguageOp() {
		return op.String()
	}
	return opNames[op]
}

var baseNames = [...]string{"", "Sp", "BaseReg", "MachSp", "callarea", "cargs", "cparams", "cscratch", "framelow", "locals"}

func (b Base) String() string { return baseNames[b] }

// LineWriter receives a dump one line at a time, with the statement that each line comes from.
type LineWriter func(stmt int32, text string)

// Print writes the reachable blocks of f in the form that [Func.Parse] reads.
func (f *Func) Print(line LineWriter) {
	if fields := f.formatFields(&f.Frame); fields != "" {
		line(NoStmt, "frame"+fields)
	}
	for _, table := range f.Tables {
		line(NoStmt, fmt.Sprintf("data %x", table))
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		line(NoStmt, f.BlockHeading(id))
		for _, values := range [][]ID{b.Phis, b.Code} {
			for _, v := range values {
				line(f.Values[v].Stmt, "  "+f.Describe(v))
			}
		}
		if b.Kind != Exit {
			line(b.Stmt, "  "+f.describeBranch(b))
		}
	}
}

var likelihoodNames = map[ir.Likelihood]string{ir.Likely: " likely", ir.Unlikely: " unlikely"}

// describe gives what is stated and what is measured, or else the guess, with a probability as a percentage.
func (b Bias) describe() string {
	percent := min(int(b.Probability*100), 99)
	switch {
	case b.Disorder != 0:
		return fmt.Sprintf("%s measured %d disorder %d", likelihoodNames[b.Likely], percent, min(int(b.Disorder*100), 99))
	case b.Measured:
		return fmt.Sprintf("%s measured %d", likelihoodNames[b.Likely], percent)
	case b.Likely != ir.NoGuess || b.Probability == 0:
		return likelihoodNames[b.Likely]
	}
	return fmt.Sprintf(" chance %d", max(percent, 1))
}

func (f *Func) describeBranch(b *Block) string {
	switch b.Kind {
	case Goto:
		return "goto" + f.BlockList(b.Succs)
	case If:
		return fmt.Sprintf("if %s then %s else %s%s",
			f.Name(b.Control), f.BlockName(b.Succs[0]), f.BlockName(b.Succs[1]), b.describe())
	}
	text := fmt.Appendf(nil, "switch %s to%s range %d %d", f.Name(b.Control), f.BlockList(b.Succs), b.Table.Low, b.Table.High)
	for _, c := range b.Table.Cases {
		text = fmt.Appendf(text, " %d:%s", c.Value, f.BlockName(b.Succs[c.Succ]))
	}
	if b.Table.Default >= 0 {
		text = fmt.Appendf(text, " default:%s", f.BlockName(b.Succs[b.Table.Default]))
	}
	if b.Table.Shares != nil {
		text = append(text, " measured"...)
	}
	for _, share := range b.Table.Shares {
		text = fmt.Appendf(text, " %d", int(share*100))
	}
	return string(text)
}

// BlockHeading is the line that opens a block in a dump. What follows its first comma is a remark.
func (f *Func) BlockHeading(id BlockID) string {
	b := &f.Blocks[id]
	text := f.BlockName(id) + ":"
	if len(b.Preds) > 0 {
		text += " from" + f.BlockList(b.Preds)
	}
	if b.Loop != 0 {
		text += fmt.Sprintf(", loop depth %d", f.Loops[b.Loop].Depth)
	}
	if b.Cold {
		text += ", cold"
	}
	return text
}

// BlockName is how a block appears in a dump.
func (f *Func) BlockName(id BlockID) string { return nameOf(f.blockNames, "b", int(id)) }

// nameOf gives the name that a value or a block had in the text that was parsed, or else a numbered one.
func nameOf(parsed []string, prefix string, id int) string {
	switch {
	case id < len(parsed):
		return parsed[id]
	case parsed != nil:
		prefix = "new" + prefix
	}
	return prefix + strconv.Itoa(id)
}

// BlockList names the blocks, each after a space.
func (f *Func) BlockList(blocks []BlockID) string {
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString(" " + f.BlockName(b))
	}
	return text.String()
}

// Name is how a value appears as an operand.
func (f *Func) Name(id ID) string {
	switch v := &f.Values[id]; {
	case v.Op == Symbol && v.Aux != 0:
		return fmt.Sprintf("&%s%+d", f.symbolName(v.Symbol()), v.Aux)
	case v.Op == Symbol:
		return "&" + f.symbolName(v.Symbol())
	case v.Op == Const && v.Type.IsFloatOrVector():
		return fmt.Sprintf("%s(%#x)", v.Type, uint64(v.Aux))
	case v.Op == VectorConst:
		return f.Vectors[v.Aux].Text(v.Type)
	case v.Op == Const:
		return strconv.FormatInt(v.Aux, 10)
	}
	return nameOf(f.valueNames, "v", int(id))
}

var plainName = regexp.MustCompile(`^[\w.$@]+$`)

// symbolName gives the number of a symbol that has no name, and quotes a name that is not one word.
func (f *Func) symbolName(symbol ir.SymbolID) string {
	switch name := f.Module.Symbols[symbol].Name; {
	case name == "":
		return fmt.Sprintf("#%d", symbol)
	case plainName.MatchString(name):
		return name
	default:
		return strconv.Quote(name)
	}
}

// Describe is the definition of a value.
func (f *Func) Describe(id ID) string {
	v := &f.Values[id]
	text := opName(v.Op)
	if v.Type != ir.Void {
		text = fmt.Sprintf("%s %s = %s", typeName(v.Type), f.Name(id), text)
	}
	number := v.Aux
	if v.Op == Lanes {
		var op ir.LaneOp
		op, number = v.LaneOp()
		text += "." + op.String()
	}
	if v.From != ir.Void {
		text += "." + typeName(v.From)
	}
	switch {
	case v.Op == Result:
		return text + " " + abi.Port(v.Aux).String()
	case v.HasCallSite():
		return text + f.describeCall(v)
	case v.Op == Load, v.Op == BaseAddress:
		return text + " " + f.describeAddress(v)
	case v.Op == Store:
		return text + " " + f.Name(v.Args[0]) + " " + f.describeAddress(v)
	}
	for _, arg := range f.Args(v) {
		text += " " + f.Name(arg)
	}
	if v.Base != NoBase {
		text += " " + v.Base.String()
	}
	if number != 0 {
		text += fmt.Sprintf(" #%d", number)
	}
	return text
}

func (f *Func) describeAddress(v *Value) string {
	base := v.Base.String()
	if v.Base == NoBase {
		base = f.Name(v.Address())
	}
	switch {
	case v.Aux > 0:
		return fmt.Sprintf("[%s + %d]", base, v.Aux)
	case v.Aux < 0:
		return fmt.Sprintf("[%s - %d]", base, -v.Aux)
	}
	return "[" + base + "]"
}

func (f *Func) describeCall(v *Value) (text string) {
	site := &f.Calls[v.Aux]
	for i, arg := range f.Args(v) {
		text += " "
		if port := site.Ports[i]; port != abi.TargetPort {
			text += port.String() + "="
		}
		text += f.Name(arg)
	}
	text += f.formatFields(site)
	if len(site.Results) > 0 {
		text += " ->"
	}
	for _, port := range site.Results {
		text += " " + port.String()
	}
	return text
}

// typeName says nothing of a vector's lanes, which are up to each operation.
func typeName(t ir.Type) string {
	if t.IsVector() {
		return fmt.Sprint("v", t.Bits())
	}
	return t.String()
}
