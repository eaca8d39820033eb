//go:build linux

package library_test

import (
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestReplace(t *testing.T) {
	for _, header := range []string{"", threadsHeader} {
		for _, unoptimized := range []bool{false, true} {
			m := load(t, &cmmc.Options{Unoptimized: unoptimized, Verify: true}, header+tiers)
			twice, changed := lookup[func(int) int](t, m, "twice"), make(chan int)
			waitForChange := lookup[func() int](t, m, "wait_for_change")
			go func() { changed <- waitForChange() }()
			testenv.Equal(t, twice(3), 6)

			by := load(t, &cmmc.Options{Imports: []*cmmc.Module{m}}, header+`
				score(W_ n, D_ unused) { return (n + W_[base]); }
				narrow(I32 n, D_ unused) { return (0); }
				silent(W_ n, D_ unused) { return (); }`)
			wantError(t, m.Replace("score", by, "narrow"), "it takes (bits64, float64), not (bits32, float64)")
			wantError(t, m.Replace("score", by, "silent"), "it returns (bits64), not ()")
			wantError(t, m.Replace("fixed", by, "score"), "not marked replaceable")
			wantError(t, m.Replace("score", m, "base"), "is data")
			wantError(t, m.Replace("score", nil, "score"), "closed")
			testenv.Check(t, m.Replace("score", by, "score"))
			testenv.Equal(t, <-changed, 101)
			testenv.Check(t, by.Close())
			testenv.Equal(t, twice(3), 206)
			testenv.Equal(t, lookup[func(int, float64) int](t, m, "score")(1, 0), 101)

			testenv.Check(t, m.Replace("score", m, "score"))
			testenv.Equal(t, twice(3), 6)
		}
	}
	wantError(t, load(t, nil, tiers).Replace("score", load(t, nil, threadsHeader+tiers), "score"), "the same program")
}

func TestRingOfReplacementsIsRefused(t *testing.T) {
	for _, engine := range []cmmc.Engine{cmmc.NativeEngine, cmmc.InterpreterEngine} {
		m := load(t, &cmmc.Options{Engine: engine}, `
			a() replaceable { return (1); }
			b() replaceable { return (2); }
			c() replaceable { return (3); }`)
		testenv.Check(t, m.Replace("a", m, "b"))
		testenv.Check(t, m.Replace("b", m, "c"))
		wantError(t, m.Replace("c", m, "a"), "would never end")
		testenv.Equal(t, lookup[func() int](t, m, "a")(), 3)
		testenv.Check(t, m.Replace("a", m, "a"))
		testenv.Check(t, m.Replace("c", m, "a"))
		testenv.Equal(t, lookup[func() int](t, m, "b")(), 1)
	}
}

func TestReplacementsAreFreed(t *testing.T) {
	b := cmm.NewBuilder()
	b.ProcWith("f", cmm.ProcOptions{Hints: cmm.Replaceable}).Return()
	m := must(cmmc.LoadObject(must(cmmc.Object(must(b.Finish()), nil)), nil))
	freed := make(chan struct{})
	by := load(t, &cmmc.Options{Imports: []*cmmc.Module{m}, Funcs: map[string]any{"note": func() { close(freed) }}}, `
		export "C" on_free() { call note(); return (); }
		f() { ccall atexit(on_free); return (); }`)
	testenv.Check(t, m.Replace("f", by, "f"))
	lookup[func()](t, m, "f")()
	testenv.Check(t, by.Close())
	testenv.Check(t, m.Close())
	<-freed
}
