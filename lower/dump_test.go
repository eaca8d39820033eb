package lower_test

import (
	"io"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

type cannotTrap struct{ mach.Backend }

func (cannotTrap) Trap() { panic("no trap") }

func TestDumpOutlastsAFailure(t *testing.T) {
	m, err := cmmc.Parse(nil, cmmc.Source{Name: "test.cmm", Text: `
		first(bits64 n) { (n) = call broken(n); return (n + 1); }
		static broken(bits64 n) { if (n == 0) { prim %trap(); } (n) = call broken(n - 1); (n) = call broken(n); return (n); }
		last(bits64 n) { return (n); }`})
	testenv.Check(t, err)
	target := amd64.Target(0)
	target.NewBackend = func(buf *code.Buffer) mach.Backend { return cannotTrap{amd64.Target(0).NewBackend(buf)} }
	for _, optimize := range []bool{false, true} {
		var dump strings.Builder
		_, err := lower.Compile(m, target, lower.Options{Optimize: optimize, Dump: func(string) io.Writer { return &dump }})
		if err == nil || !strings.Contains(err.Error(), "no trap") {
			t.Errorf("got the error %v", err)
		}
		for _, name := range []string{"first", "broken", "last"} {
			if !strings.Contains(dump.String(), "// "+name+" after allocate\n") {
				t.Errorf("with optimisation %v, the dump lacks %s", optimize, name)
			}
		}
	}
}
