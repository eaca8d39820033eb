package lower

import (
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// The loop swaps two pointers around a call, and the switch needs temporaries.
const allocated = `
f(gcptr p, gcptr q, bits64 n, bits64 unused) {
	gcptr t;
	bits64 a, b, c;
	a = n * unused; b = n ^ unused;
again:
	(c) = call g(a / b);
	t = p; p = q; q = t;
	switch [0 .. 7] (c) {
		case 0: { a = a + 1; } case 1: { a = a ^ n; } case 2: { b = b - a; } case 3: { n = n + b; }
		default: { return (p, q, a); }
	}
	goto again;
}
`

// unusedReg is an integer register of both targets that holds none of the values of f.
const unusedReg abi.Reg = 15

func firstMove(f *mach.Func, matches func(mach.Move) bool) *mach.Move {
	return &f.Moves[slices.IndexFunc(f.Moves, matches)]
}

func firstOperands(f *mach.Func, op mach.Opcode) []mach.Operand {
	return f.OperandsOf(&f.Insts[slices.IndexFunc(f.Insts, func(in mach.Inst) bool { return in.Op == op })])
}

func isReload(m mach.Move) bool { return !m.From.IsReg() && m.From != mach.Nowhere }

var corruptions = []struct {
	name, report string
	corrupt      func(f *mach.Func)
}{
	{"nothing", "", func(*mach.Func) {}},
	{"a use of the wrong register", "overwritten", func(f *mach.Func) { firstOperands(f, mach.OpSwitch)[0].Reg = unusedReg }},
	{"a fixed register ignored", "must be in", func(f *mach.Func) { firstOperands(f, mach.OpCall)[0].Reg = unusedReg }},
	{"a temporary over a use", "cannot share", func(f *mach.Func) {
		operands := firstOperands(f, mach.OpSwitch)
		operands[1].Reg = operands[0].Reg
	}},
	{"a reserved register", "no register", func(f *mach.Func) { firstOperands(f, mach.OpSwitch)[1].Reg = f.SSA.Registers.Sp }},
	{"a register of the wrong class", "no register", func(f *mach.Func) {
		firstOperands(f, mach.OpSwitch)[1].Reg = f.SSA.Registers.Classes[abi.Float].First()
	}},
	{"a slot for a register", "from a slot", func(f *mach.Func) { firstOperands(f, mach.OpSwitch)[0].Reg = mach.InSlot }},
	{"a slot outside the frame", "slot", func(f *mach.Func) { f.Slots[mach.FrameWord]-- }},
	{"no spills", "pass allocate", func(f *mach.Func) {
		f.Moves = slices.DeleteFunc(f.Moves, func(m mach.Move) bool { return !m.To.IsReg() })
	}},
	{"registers kept across a call", "overwritten", func(f *mach.Func) { f.Moves = slices.DeleteFunc(f.Moves, isReload) }},
	{"a reload of another slot", "pass allocate", func(f *mach.Func) {
		m := firstMove(f, func(m mach.Move) bool { return isReload(m) && f.VRegs[m.V].Pointer })
		m.From = mach.Slot(mach.FrameWord, (m.From.SlotNumber()+1)%f.Slots[mach.FrameWord])
	}},
	{"a phi that does not swap", "pass allocate", func(f *mach.Func) {
		phi := f.Phis[slices.IndexFunc(f.Phis, func(phi mach.Phi) bool { return f.VRegs[phi.V].Pointer })]
		f.PhiArgs[phi.Args+1] = phi.V
	}},
	{"a lost root", "no root", func(f *mach.Func) { f.RootRuns[0].End-- }},
	{"a dead root", "is dead", func(f *mach.Func) {
		dead, slot := firstOperands(f, mach.OpCall)[0], mach.Slot(mach.FrameWord, f.Slots[mach.FrameWord])
		f.VRegs[dead.V].Slot, f.Slots[mach.FrameWord] = slot, f.Slots[mach.FrameWord]+1
		insertBeforeCall(f, mach.Move{V: dead.V, To: slot, From: mach.Loc(dead.Reg)})
		f.Roots = append(f.Roots[:f.RootRuns[0].End], dead.V)
		f.RootRuns[0].End++
	}},
	{"a copy of a pointer that the collector misses", "no root", func(f *mach.Func) {
		m, slot := firstMove(f, func(m mach.Move) bool { return isReload(m) && f.VRegs[m.V].Pointer }), mach.Slot(mach.FrameWord, f.Slots[mach.FrameWord])
		v, home, scratch := m.V, m.From, mach.Loc(f.SSA.Registers.Scratch)
		m.From, f.Slots[mach.FrameWord] = slot, f.Slots[mach.FrameWord]+1
		insertBeforeCall(f, mach.Move{V: v, To: scratch, From: home}, mach.Move{V: v, To: slot, From: scratch})
	}},
}

func insertBeforeCall(f *mach.Func, moves ...mach.Move) {
	call := int32(slices.IndexFunc(f.Insts, func(in mach.Inst) bool { return in.Op == mach.OpCall }))
	for i := range moves {
		moves[i].At = call
	}
	f.Moves = slices.Insert(f.Moves, slices.IndexFunc(f.Moves, func(m mach.Move) bool { return m.At > call }), moves...)
}

func TestVerifyCatchesCorruptAllocations(t *testing.T) {
	parsed, err := syntax.Parse([]syntax.File{{Name: "f.cmm", Text: allocated}}, syntax.Config{Predefined: amd64.Linux.Macros()})
	if err == nil {
		err = ir.Check(parsed.Module)
	}
	if err != nil {
		t.Fatal(err)
	}
	allocate := &passes[slices.IndexFunc(passes, func(p pass) bool { return p.leaves == asAllocated })]
	sound := allocate.run
	defer func() { allocate.run = sound }()
	for _, target := range []*mach.Target{amd64.Target(0), arm64.Target(0)} {
		for _, c := range corruptions {
			allocate.run = func(w *worker) {
				sound(w)
				c.corrupt(&w.mach)
			}
			_, err := Compile(parsed.Module, target, Options{Verify: true})
			if (err == nil) != (c.report == "") ||
				err != nil && (!strings.Contains(err.Error(), c.report) || strings.Contains(err.Error(), "runtime error")) {
				t.Errorf("%s, %s: got %v, want a report with %q", target.Platform.Arch.Name, c.name, err, c.report)
			}
		}
	}
}
