package verify_test

import (
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/verify"
	"github.com/cmmc/cmmc/lower/ssa"
)

// sample casts a pointer, makes a call on one side of a branch, and then casts and loads again.
type sample struct {
	ssa.Func
	pointer, early, inArm, late, load ssa.ID
}

func newSample() *sample {
	s := new(sample)
	s.Reset(new(ir.Module), new(ir.Proc), new(abi.Registers))
	entry, arm, join := s.NewBlock(), s.NewBlock(), s.NewBlock()
	add := func(b ssa.BlockID, op ir.Op, t ir.Type, args ...ssa.ID) ssa.ID {
		v := ssa.Value{Op: op, Type: t}
		copy(v.Args[:], args)
		if op >= ssa.Call {
			v.Aux = int64(s.NewCall())
		}
		return s.Append(b, v)
	}
	word := add(entry, ssa.Result, ir.I64, add(entry, ssa.Entry, ir.Void))
	s.pointer = add(entry, ssa.ToPtr, ir.GCPtr, word)
	s.early = add(entry, ir.Add, ir.I64, add(entry, ssa.ToWord, ir.I64, s.pointer), s.Int(8))
	add(arm, ssa.Call, ir.Void)
	s.inArm = add(arm, ir.Neg, ir.I64, word)
	s.late = add(join, ssa.ToWord, ir.I64, s.pointer)
	s.load = add(join, ssa.Load, ir.I64, s.late)
	add(join, ssa.Return, ir.Void)
	s.Blocks[entry].Kind, s.Blocks[entry].Control, s.Blocks[join].Kind = ssa.If, word, ssa.Exit
	s.AddEdge(entry, arm)
	s.AddEdge(entry, join)
	s.AddEdge(arm, join)
	s.Analyze()
	return s
}

func TestFaultsOfAPassAreFound(t *testing.T) {
	for want, damage := range map[string]func(s *sample){
		"before a safepoint":       func(s *sample) { s.Values[s.load].Args[0] = s.early },
		"does not dominate":        func(s *sample) { s.Values[s.load].Args[0] = s.inArm },
		"is a gcptr":               func(s *sample) { s.Values[s.load].Args[0] = s.pointer },
		"wrong number of operands": func(s *sample) { s.Values[s.early].Args[1] = 0 },
		"disagree":                 func(s *sample) { s.Blocks[2].Preds = s.Blocks[2].Preds[:1] },
		"as its kind says":         func(s *sample) { s.Blocks[0].Control = 0 },
		"out of place": func(s *sample) {
			code := s.Blocks[0].Code
			code[1], code[2] = code[2], code[1]
		},
	} {
		s, verifier := newSample(), new(verify.Verifier)
		if err := verifier.Begin(&s.Func); err != nil {
			t.Fatal(err)
		}
		damage(s)
		if err := verifier.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
