//go:build linux

package asmtest_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/internal/testing/asmtest"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// linkedText gives the code of an object with its relocations applied.
func linkedText(t *testing.T, target, object string) []byte {
	t.Helper()
	testenv.Output(t, exec.CommandContext(t.Context(), testenv.CrossTool(t, target, "ld"), "--no-relax", "-e", "0",
		"-Ttext=0x1000000", "--section-start=.rodata=0x2000000", "--section-start=.data.rel.ro=0x3000000",
		"--section-start=.got=0x4000000", "-Tdata=0x5000000", "-Tbss=0x6000000", "--unresolved-symbols=ignore-all", object, "-o", object+".linked"))
	return asmtest.Text(t, object+".linked")
}

func checkListing(t *testing.T, source cmmc.Source, options *cmmc.Options) {
	t.Helper()
	m, err := cmmc.Parse(options, source)
	testenv.Check(t, err)
	listing, err := cmmc.Listing(m, options)
	testenv.Check(t, err)
	object, err := cmmc.Object(m, options)
	testenv.Check(t, err)
	ours, target := testenv.WriteFile(t, t.TempDir(), "ours.o", object), options.Target
	gnu := asmtest.Assemble(t, target, string(listing))
	if target == "amd64" {
		if listing, err = lower.Listing(m, pinnedTarget,
			lower.Options{Optimize: !options.Unoptimized, Interposable: true}); err != nil {
			t.Fatal(err)
		}
		gnu = asmtest.Assemble(t, target, string(listing))
	}
	asmtest.Same(t, target, linkedText(t, target, ours), linkedText(t, target, gnu))
}

// pinned lists each amd64 branch with its size. Beside alignment, more than one choice of sizes can
// be right, and GNU as need not make ours.
type pinned struct{ mach.Backend }

func (p pinned) RefLines(r code.Ref, size int, label string) []string {
	if size > 2 {
		return []string{"{disp32} " + p.Backend.RefLines(r, size, label)[0]}
	}
	return []string{fmt.Sprintf(".byte %d, %s-.-1", p.AppendRef(nil, r, size, 0)[0], label)}
}

var pinnedTarget = func() *mach.Target {
	target := *amd64.Target(0)
	target.NewBackend = func(buf *code.Buffer) mach.Backend { return pinned{amd64.Target(0).NewBackend(buf)} }
	return &target
}()

func checkListings(t *testing.T, source cmmc.Source) {
	t.Helper()
	for _, target := range testenv.Targets {
		t.Run(target+"-O0", func(t *testing.T) { checkListing(t, source, &cmmc.Options{Target: target, Unoptimized: true}) })
		t.Run(target+"-O2", func(t *testing.T) { checkListing(t, source, &cmmc.Options{Target: target}) })
	}
}

func TestListingsAssembleToTheSameCode(t *testing.T) {
	testenv.AnyHost(t)
	step := testenv.MoreInCI(4, 1)
	for i, path := range testenv.Glob(t, "../../../testdata/run/*.cmm", "../../../bench/kernels/*.cmm") {
		if i%step != 0 {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".cmm"), func(t *testing.T) {
			t.Parallel()
			checkListings(t, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
		})
	}
}

func TestSymbolsSpeltLikeRegistersAndKeywords(t *testing.T) {
	testenv.AnyHost(t)
	var data, procs, uses string
	for _, name := range strings.Fields("rax rip x0 w1 sp xzr d0 v2 lsl eq byte offset a.b a$b $c") {
		data += name + ": bits64 1;\nstatic " + name + "_: bits64 " + name + ";\n"
		uses += "bits64[" + name + "] = bits64[" + name + "_ + 8];\n"
	}
	for _, name := range strings.Fields("rbx xmm0 x1 x30 lr ne ptr $d") {
		procs += name + "(bits64 n) { jump " + name + "(bits64[n]); }\n"
		uses += "call " + name + "(" + name + ");\n"
	}
	for _, name := range strings.Fields("rcx x2 wzr $e") {
		uses += `foreign "C" ` + name + "(" + name + ");\n"
	}
	checkListings(t, cmmc.Source{
		Name: "names.cmm", Text: `section "data" {` + data + "}\n" + procs + "f() {" + uses + "return (); }",
	})
}

func TestNamesThatTheAssemblerKeeps(t *testing.T) {
	testenv.AnyHost(t)
	var statics, uses string
	for _, name := range strings.Fields(". .text .data .bss .rodata .data.rel.ro .L0_1 .Ldata1 .startof. .SIZEOF. _GLOBAL_OFFSET_TABLE_") {
		statics += "static " + name + " : bits64 " + name + " ;\n"
		uses += "if bits64[ " + name + " ] != 0 { bits64[ " + name + " ] = \"text\"; }\n"
		for _, visible := range []string{"\n" + name + " () { return (); }", "f() {\njump " + name + " (); }"} {
			m, err := cmmc.Parse(nil, cmmc.Source{Name: "names.cmm", Text: visible})
			testenv.Check(t, err)
			if _, err := cmmc.Listing(m, nil); err == nil || !strings.HasPrefix(err.Error(), "names.cmm:2:") {
				t.Errorf("the listing of %q gave %v", visible, err)
			}
		}
	}
	checkListings(t, cmmc.Source{Name: "names.cmm", Text: `section "data" {` + statics + "}\nf() {" + uses + "return (); }"})
}
