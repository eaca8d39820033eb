package verify_test

import (
	"strings"
	"testing"

	"github.com/cmmc/cmmc/cmm"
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
	s.Reset(new(cmm.Module), new(cmm.Proc), new(abi.Registers))
	entry, arm, join := s.NewBlock(), s.NewBlock(), s.NewBlock()
	add := func(b ssa.BlockID, op cmm.Op, t cmm.Type, args ...ssa.ID) ssa.ID {
		v := ssa.Value{Op: op, Type: t}
		if copy(v.Args[:], args); op >= ssa.Call {
			v.Aux = int64(s.NewCall())
		}
		return s.Append(b, v)
	}
	word := add(entry, ssa.Result, cmm.I64, add(entry, ssa.Entry, cmm.Void))
	s.pointer = add(entry, ssa.ToPtr, cmm.GCPtr, word)
	s.early = add(entry, cmm.Add, cmm.I64, add(entry, ssa.ToWord, cmm.I64, s.pointer), s.Int(8))
	add(arm, ssa.Call, cmm.Void)
	s.inArm = add(arm, cmm.Neg, cmm.I64, word)
	s.late = add(join, ssa.ToWord, cmm.I64, s.pointer)
	s.load = add(join, ssa.Load, cmm.I64, s.late)
	add(join, ssa.Return, cmm.Void)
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
