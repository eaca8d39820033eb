package lower_test

import (
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
)

// No source has vectors, so this takes the place of the body of copy. It keeps two vectors and two words
// across a call.
const copyAcrossCall = `
start:
  entry
  bits64 to = result R1
  bits64 from = result R2
  v128 first = load.v128 [from]
  bits64 word = load.bits64 [from + 16]
  v128 second = load.v128 [from + 24]
  call &spoil R1=from
  store.v128 first [to]
  store.bits64 word [to + 16]
  store.v128 second [to + 24]
  return
`

const aroundCopy = `
copy(bits64 to, bits64 from) { return (); }
spoil(bits64 from) {
	bits64 area;
	reserve 16 = area {
		foreign "C" bzero(area, 128);
		foreign "C" bzero(from, 40);
	}
	return ();
}`

func TestVectorsLiveAcrossCalls(t *testing.T) {
	testenv.NeedsLinux(t)
	target := targetNamed(runtime.GOARCH)
	file, err := cmmc.Object(parse(t, aroundCopy), nil)
	testenv.Check(t, err)
	original, err := elf.Read(file, target.Platform)
	testenv.Check(t, err)
	for _, frame := range []string{"", "frame {Explicit}"} {
		replace := func(s *lower.Snapshot) {
			if f := s.SSA; s.Name == "copy" && s.Stage == "polls" {
				f.Reset(f.Module, f.Proc, f.Registers)
				testenv.Check(t, f.Parse(frame+copyAcrossCall))
			}
		}
		compiled, err := lower.Compile(parse(t, aroundCopy), target, lower.Options{Verify: true, Trace: replace})
		testenv.Check(t, err)
		compiled.Notes = original.Notes // which tell the loader of the procedures
		module, err := cmmc.LoadObject(elf.Relocatable(compiled), nil)
		testenv.Check(t, err)
		defer module.Close()
		run, err := cmmc.Lookup[func(to, from *[5]uint64)](module, "copy")
		testenv.Check(t, err)

		want := [5]uint64{1, 2, 3, 4, 5}
		var got [5]uint64
		source := want
		run(&got, &source)
		if got != want || source != [5]uint64{} {
			t.Errorf("with %q: copied %v, and left %v", frame, got, source)
		}
	}
}
