//go:build linux

package library_test

import (
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func loadImporting(t *testing.T, text string, imports ...*cmmc.Module) (*cmmc.Module, error) {
	t.Helper()
	m, err := cmmc.Load(testprogram.Parse(t, "test.cmm", text), &cmmc.Options{Imports: imports})
	t.Cleanup(func() { _ = m.Close() })
	return m, err
}

func TestLoadedThreadLocalData(t *testing.T) {
	first, err := loadImporting(t, `section "tls" { count: bits64 7; }`)
	testenv.Check(t, err)
	second, err := loadImporting(t, `import tls count;
		static section "tls" { own: bits64 1000; }
		next() { bits64[count] = bits64[count] + 1; return (bits64[count] + bits64[own]); }`, first)
	testenv.Check(t, err)
	next, err := cmmc.Lookup[func() int](second, "next")
	testenv.Check(t, err)
	var threads sync.WaitGroup
	for range 3 {
		threads.Go(func() {
			runtime.LockOSThread() // and so it ends with the goroutine
			for want := 1008; want < 1100; want++ {
				if got := next(); got != want {
					t.Errorf("got %d, want %d", got, want)
					return
				}
			}
		})
	}
	threads.Wait()

	_, unimported := loadImporting(t, `f() { return (bits64[count]); }`, first)
	_, ordinary := loadImporting(t, `import tls environ; f() { return (bits64[environ]); }`)
	_, address := first.Address("count")
	for want, err := range map[string]error{"import tls count": unimported, "is not defined so": ordinary, "no one address": address} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRootsOfAddedCode(t *testing.T) {
	first, err := loadImporting(t, "#include \"Threads.h\"\ncollect() { jump gc_collect(); }")
	testenv.Check(t, err)
	added, err := loadImporting(t, `#include "Threads.h"
		section "roots" { kept: P_; }
		survives() {
		  (P_ object) = call mvar_new();
		  P_[kept] = object;
		  (P_ weak) = call weak_new(object);
		  call collect();
		  (object) = call weak_get(weak);
		  return (object == P_[kept]);
		}`, first)
	testenv.Check(t, err)
	survives, err := cmmc.Lookup[func() bool](added, "survives")
	testenv.Check(t, err)
	if !survives() {
		t.Error("the collector did not see the root")
	}
}
