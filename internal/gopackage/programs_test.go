package gopackage_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// These tests run whole programs as Go functions, many to a package. Such a function cannot call C, so each
// hashes what it would print, and the interpreter gives the right hash.

var (
	firstSeed = flag.Uint64("seed", 0, "of the first random program")
	seeds     = flag.Uint64("seeds", testenv.MoreInCI[uint64](30, 120), "how many random programs to try")
)

const hashing = `
section "data" { printed: bits64; }
note_word(bits64 x) { bits64[printed] = %rotl(bits64[printed], 5) * 1000003 + x; return (); }
note_float(float64 x) { jump note_word(%select(%feq(x, x), %bitcast(x), 1)); }
export "Go" "func Run() uint64" run_and_hash() { call main(); return (bits64[printed]); }
`

var conversion = regexp.MustCompile(`%[-+ #0-9.*lhz]*[a-zA-Z]`)

// hashOutput replaces each call of printf, puts and putchar by calls that note their numbers.
func hashOutput(m *cmm.Module) {
	named := func(name string) ir.Expr {
		return ir.SymbolExpr(ir.SymbolID(slices.IndexFunc(m.Symbols, func(s ir.Symbol) bool { return s.Name == name })))
	}
	for _, p := range m.Procs {
		old := p.Stmts
		p.Stmts = nil
		for _, s := range old {
			numbers, prints := printedNumbers(m, p, &s)
			if !prints {
				p.Stmts = append(p.Stmts, s)
			}
			for _, id := range numbers {
				note, widen, wide := named("note_word"), ir.Zx, ir.I64
				if p.Exprs[id].Type.IsFloat() {
					note, widen, wide = named("note_float"), ir.F2F, ir.F64
				}
				if p.Exprs[id].Type.Plain() != wide {
					id = p.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: widen, Type: wide, Args: [3]ir.ExprID{id}})
				}
				p.Stmts = append(p.Stmts, ir.Stmt{Kind: ir.StmtCall, Pos: s.Pos, Index: int32(len(p.Calls))})
				p.Calls = append(p.Calls, ir.Call{Target: p.AddExpr(note), Args: []ir.ExprID{id}})
			}
		}
	}
}

func printedNumbers(m *cmm.Module, p *ir.Proc, s *ir.Stmt) (numbers []ir.ExprID, prints bool) {
	if s.Kind != ir.StmtCCall {
		return nil, false
	}
	call := &p.Calls[s.Index]
	if p.Exprs[call.Target].Kind != ir.ExprSymbol || len(call.Results) > 0 {
		return nil, false
	}
	name := m.Symbols[p.Exprs[call.Target].Symbol()].LibraryName()
	if name == "putchar" {
		return call.Args, true
	}
	if name != "printf" || p.Exprs[call.Args[0]].Kind != ir.ExprSymbol {
		return nil, name == "puts"
	}
	items := m.Data[m.Symbols[p.Exprs[call.Args[0]].Symbol()].Index].Items
	for i, text := range conversion.FindAllString(items[len(items)-1].Bytes, len(call.Args)-1) {
		if !strings.ContainsAny(text, "sp") {
			numbers = append(numbers, call.Args[i+1])
		}
	}
	return numbers, true
}

// batch is programs that can share a package.
type batch struct {
	sources     []cmmc.Source
	calls, want string
}

// add leaves out a program that the subset does not allow, or that ends in a fault.
func (b *batch) add(t *testing.T, source cmmc.Source) {
	t.Helper()
	m, err := cmmc.Parse(nil, source, cmmc.Source{Name: "hashing.cmm", Text: hashing})
	if err != nil { // its main has parameters
		return
	}
	hashOutput(m)
	if _, err := cmmc.GoPackage(m, "p", &cmmc.Options{Unoptimized: true}); err != nil {
		if !strings.Contains(err.Error(), "a Go function cannot") {
			t.Errorf("%s: %v", source.Name, err)
		}
		t.Log(strings.SplitN(err.Error(), "\n", 2)[0])
		return
	}
	loaded, err := cmmc.Load(m, &cmmc.Options{Engine: cmmc.InterpreterEngine})
	if err != nil {
		t.Logf("%s: %v", source.Name, err)
		return
	}
	defer loaded.Close()
	run, err := cmmc.Lookup[func() (uint64, error)](loaded, "run_and_hash")
	testenv.Check(t, err)
	hash, err := run()
	if err != nil {
		t.Logf("%s: %v", source.Name, err)
		return
	}
	name := fmt.Sprint("Run", len(b.sources))
	for i := range m.Symbols {
		m.Symbols[i].Static = m.Symbols[i].Kind != ir.External
	}
	b.sources = append(b.sources, cmmc.Source{Name: source.Name, Text: strings.Replace(m.String(), "func Run(", "func "+name+"(", 1)})
	b.calls += fmt.Sprintf("println(%q, %s())\n", source.Name, name)
	b.want += fmt.Sprintln(source.Name, hash)
}

func (b *batch) run(t *testing.T, least int) {
	t.Helper()
	t.Logf("%d programs", len(b.sources))
	if len(b.sources) < least {
		t.Fatalf("want at least %d", least)
	}
	m, err := cmmc.Parse(nil, b.sources...)
	testenv.Check(t, err)
	for _, unoptimized := range testenv.MoreInCI([]bool{false}, []bool{false, true}) {
		dir := writeProgram(t, m, cmmc.Options{Unoptimized: unoptimized}, "package main\n\nfunc main() {\n"+b.calls+"}\n")
		expectEverywhere(t, dir, b.want)
	}
}

func TestConformancePrograms(t *testing.T) {
	testenv.Rebuilds(t)
	var b batch
	for _, path := range testenv.Glob(t, "../../testdata/run/*.cmm") {
		if !strings.HasPrefix(filepath.Base(path), "fault-") {
			b.add(t, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
		}
	}
	b.run(t, 20)
}

func TestRandomPrograms(t *testing.T) {
	testenv.AnyHost(t)
	var b batch
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		b.add(t, cmmc.Source{Name: fmt.Sprint("seed", seed), Text: randprog.GeneratePlain(seed).Source()})
	}
	b.run(t, int(*seeds/10))
}
