package callgraph_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// moduleOf makes a procedure for each list of callees.
func moduleOf(callees [][]int) *ir.Module {
	m := &ir.Module{Symbols: make([]ir.Symbol, 1)}
	for i, list := range callees {
		p := &ir.Proc{Symbol: ir.SymbolID(i + 1)}
		for _, callee := range list {
			p.Stmts = append(p.Stmts, ir.Stmt{Kind: ir.StmtCall, Index: int32(len(p.Calls))})
			p.Calls = append(p.Calls, ir.Call{Target: p.AddExpr(ir.SymbolExpr(ir.SymbolID(callee + 1)))})
		}
		m.Symbols = append(m.Symbols, ir.Symbol{Kind: ir.ProcSymbol, Index: int32(i)})
		m.Procs = append(m.Procs, p)
	}
	return m
}

func TestRandomGraphsAgreeWithTheirTransitiveClosure(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		count := 1 + random.IntN(20)
		callees, reaches, sets := make([][]int, count), make([]uint64, count), make([]uint64, count)
		for range random.IntN(2 * count) {
			from, to := random.IntN(count), random.IntN(count)
			callees[from] = append(callees[from], to)
			reaches[from] |= 1 << to
		}
		for via := range count {
			sets[via] = 1 << via
			for from := range count {
				if reaches[from]>>via&1 != 0 {
					reaches[from] |= reaches[via]
				}
			}
		}
		g := callgraph.New(moduleOf(callees))
		callgraph.Propagate(g, sets, callgraph.AnyEdge)
		byComponent := func(a, b int32) int { return int(g.Nodes[a].Component - g.Nodes[b].Component) }
		if len(g.BottomUp) != count || !slices.IsSortedFunc(g.BottomUp, byComponent) {
			t.Fatalf("%v: the order is %v", callees, g.BottomUp)
		}
		for a, node := range g.Nodes {
			if sets[a] != reaches[a]|1<<a || node.Recursive != (reaches[a]>>a&1 != 0) {
				t.Fatalf("%v: %d reaches %b, and is recursive: %v", callees, a, sets[a], node.Recursive)
			}
			for b, other := range g.Nodes {
				down, up := sets[a]>>b&1 != 0, sets[b]>>a&1 != 0
				if (down && up) != (node.Component == other.Component) || down && node.Component < other.Component {
					t.Fatalf("%v: %d and %d are in components %d and %d", callees, a, b, node.Component, other.Component)
				}
			}
		}
	}
}

const program = `#include "Cmm.h"
section "data" { counter: W_ 0; }
section "data" { other: W_ 0; }
section "bss" { buffer: W_[4]; }

square(W_ x) { return (x * x / 3); }
divide(W_ x, W_ y) { return (x / y); }
bump() { W_[counter] = W_[counter] + 1; return (); }
bumpTwice() { call bump(); jump bump(); }
fill() { W_[buffer + 8] = 1; return (); }
next(D_ unused, W_ p, W_ out) { W_[out] = W_[p + 8]; return (); }
swapped(W_ out, W_ p) { jump next(0.0, p, out); }
chase(W_ p) { W_[W_[p]] = 0; return (); }
keep(W_ p, W_ q) { W_[q] = p + 1; return (); }
late(W_ p, W_ q) {
  W_ a, b;
  a = 0; b = 0;
loop:
  if (a == 0) { a = b; b = p; goto loop; }
  W_[q] = a;
  return ();
}
copy(W_ to, W_ from, W_ n) { (W_ r) = ccall memcpy(to, from, n); return (r); }
local(W_ p) { W_ cell; reserve 1 = cell { call next(0.0, p, cell); } return (); }
wait() {
loop:
  if (W_[counter] == 0) { goto loop; }
  return ();
}
even(W_ p, W_ n) { if (n == 0) { return (); } jump odd(p, n - 1); }
odd(W_ p, W_ n) { W_[p] = n; jump even(p, n); }
print() { ccall printf("%p", buffer); return (); }
allocate() { (W_ p) = ccall malloc(8); return (p); }
fence() { prim %fence_seq_cst(); return (); }
setOther() { W_[other] = 1; return (); }
indirect(W_ f) { call (f)(); return (); }
leave(W_ p) { ccall longjmp(p, 1); return (); }
main() {
  call swapped(0, 0); call chase(0); call keep(0, 0); call late(0, 0); call copy(0, 0, 0); call local(0);
  call square(0); call divide(0, 0); call indirect(setOther);
  return (0);
}
`

// describe lists what a call may change, what it does with its first two arguments, and its effects.
func describe(m *ir.Module, all *callgraph.Summaries, name string) string {
	find := func(name string) ir.SymbolID {
		return ir.SymbolID(max(0, slices.IndexFunc(m.Symbols, func(s ir.Symbol) bool { return s.Name == name })))
	}
	s := all.OfCall(find(name))
	var words []string
	add := func(word string, holds bool) {
		if holds {
			words = append(words, word)
		}
	}
	for _, label := range []string{"counter", "other", "buffer", "pointer"} {
		add(label, s.MayChange(all.PlaceOf(find(label))))
	}
	if s.Has(callgraph.Synchronises) {
		return strings.Join(append(words, "synchronises"), " ")
	}
	for i := range 2 {
		add("reads"+strconv.Itoa(i), s.Read.Has(i))
		add("writes"+strconv.Itoa(i), s.Written.Has(i))
		add("captures"+strconv.Itoa(i), s.Captures(i) && callgraph.New(m).IsCalled(m.Symbols[find(name)].Index))
	}
	add("confined", s.OnlyThroughArguments())
	add("traps", s.Has(callgraph.MayTrap))
	add("loops", s.Has(callgraph.MayNotReturn))
	add("removable", s.IsRemovable())
	return strings.Join(words, " ")
}

func TestSummaries(t *testing.T) {
	const anything = "counter other buffer pointer synchronises"
	parsed, err := syntax.Parse([]syntax.File{{Name: "test.cmm", Text: program}}, syntax.Config{Headers: rts.Headers()})
	testenv.Check(t, err)
	testenv.Check(t, ir.Check(parsed.Module))
	m, err := primitive.Expand(parsed.Module, primitive.Machine{})
	testenv.Check(t, err)
	check := func(world callgraph.World, wanted map[string]string) {
		t.Helper()
		all := callgraph.NewSummaries(callgraph.New(m), escape.Survey(m, world.Whole), world)
		for name, want := range wanted {
			if got := describe(m, all, name); got != want {
				t.Errorf("%s in %+v: got %q, want %q", name, world, got, want)
			}
		}
	}
	check(callgraph.World{Whole: true, Closed: true}, map[string]string{
		"square":    "captures0 confined removable",
		"divide":    "captures0 captures1 confined traps",
		"bumpTwice": "counter",
		"fill":      "buffer pointer",
		"next":      "buffer pointer reads0 writes1 confined traps",
		"swapped":   "buffer pointer writes0 reads1 confined traps",
		"chase":     "buffer pointer reads0 traps",
		"keep":      "buffer pointer captures0 writes1 confined traps",
		"late":      "buffer pointer captures0 writes1 confined traps loops",
		"copy":      "buffer pointer reads0 writes0 captures0 reads1 confined traps",
		"local":     "reads0 confined traps",
		"wait":      "loops",
		"even":      "buffer pointer writes0 captures0 writes1 captures1 traps loops",
		"print":     "buffer pointer synchronises",
		"allocate":  "pointer traps",
		"indirect":  "other buffer pointer synchronises",
		"leave":     anything,
	})
	// C may call back, and a signal handler or a thread may run any procedure.
	check(callgraph.World{Whole: true}, map[string]string{
		"bumpTwice": "counter", "wait": "counter loops", "print": anything, "fence": anything, "indirect": anything,
	})
	// Another object may take the address of any label, and replace malloc.
	check(callgraph.World{}, map[string]string{
		"bumpTwice": "counter pointer", "allocate": anything, "chase": "counter other buffer pointer reads0 traps",
	})
	for i := range m.Symbols {
		m.Symbols[i].Replaced = m.Symbols[i].Name == "memcpy"
	}
	check(callgraph.World{}, map[string]string{"copy": anything})
}
