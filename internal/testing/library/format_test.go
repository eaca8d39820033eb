//go:build linux

package library_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestFormat4ObjectsLoad(t *testing.T) {
	for _, variant := range []string{"debug", "optimised", "native"} {
		t.Run(variant, func(t *testing.T) {
			file := testenv.ReadFile(t, "../../../testdata/format4/"+runtime.GOARCH+"/library-"+variant+".o")
			m, err := cmmc.LoadObject([]byte(file), nil)
			testenv.Check(t, err)
			defer m.Close()
			call := func(name string, a int64) int64 {
				f, err := cmmc.Lookup[func(int64) int64](m, name)
				testenv.Check(t, err)
				return f(a)
			}
			median, err := cmmc.Lookup[func(a, b, c int64) int64](m, "median")
			testenv.Check(t, err)
			got := []int64{call("triangle", 1000), call("bits", 24), call("classify", 2), call("classify", 4), median(9, 2, 5)}
			if want := []int64{500500, 590302, 55, 101, 5}; !slices.Equal(got, want) {
				t.Errorf("got %d, want %d", got, want)
			}
			quotient, err := cmmc.Lookup[func(a, b int64) (int64, error)](m, "quotient")
			testenv.Check(t, err)
			_, err = quotient(1, 0)
			frames := []cmmc.Frame{{Proc: "divide", File: "library.cmm", Line: 29}, {Proc: "quotient", File: "library.cmm", Line: 32}}
			if fault := testenv.ErrorAs[*cmmc.Fault](t, err); fault.Reason != "division by zero" || !slices.Equal(fault.Frames, frames) {
				t.Errorf("got %+v, want a division by zero at %v", fault, frames)
			}
		})
	}
}

func TestFormat4ObjectsNeedWhatTheyUse(t *testing.T) {
	native := map[string]isa.Features{"amd64": isa.POPCNT | isa.AVX | isa.BMI1 | isa.LZCNT, "arm64": isa.LSE}
	for _, path := range testenv.Glob(t, "../../../testdata/format4/*/*.o") {
		o, err := elf.Read([]byte(testenv.ReadFile(t, path)), amd64.Linux, arm64.Linux)
		testenv.Check(t, err)
		var want isa.Features
		if strings.Contains(path, "native") {
			want = native[o.Platform.Arch.Name]
		}
		if o.Needs != want {
			t.Errorf("%s needs %q, want %q", path, o.Needs, want)
		}
	}
}

func TestLoadObjectRefusesLesserCPU(t *testing.T) {
	o, err := elf.Read([]byte(testenv.ReadFile(t, "../../../testdata/format4/"+runtime.GOARCH+"/library-optimised.o")), amd64.Linux, arm64.Linux)
	testenv.Check(t, err)
	o.Needs = isa.Known // no machine has those of both targets
	_, err = cmmc.LoadObject(elf.Relocatable(o), nil)
	if missing := (isa.Known &^ isa.Host()).String(); err == nil || !strings.HasSuffix(err.Error(), "lacks: "+missing) {
		t.Errorf("got %v, want a refusal for want of %s", err, missing)
	}
}

// The barrier of format 4 rules out marking in steps, so a runtime serves it only if the first module has it.
func TestOnlyThreadedProgramsOfFormat4MarkInOnePause(t *testing.T) {
	file := []byte(testenv.ReadFile(t, "../../../testdata/format4/"+runtime.GOARCH+"/threads-optimised.o"))
	old, err := cmmc.LoadObject(file, nil)
	testenv.Check(t, err)
	defer old.Close()
	again, err := cmmc.LoadObject(file, &cmmc.Options{Imports: []*cmmc.Module{old}})
	testenv.Check(t, err)
	defer again.Close()
	_, err = cmmc.LoadObject(file, &cmmc.Options{Imports: []*cmmc.Module{loadService(t, 1)}})
	wantError(t, err, "compile it again")
}
