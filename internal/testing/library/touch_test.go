//go:build linux

package library_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// The touches stand in a loop that is vectorised, and after a call that the pointer crosses anyway.
func TestTouchCostsNoInstruction(t *testing.T) {
	const program = `fill(gcptr p, bits64 n) {
		bits64 i;
		call elsewhere(); %[1]s
		i = 0;
	next:
		bits32[p + i * 4] = bits32[p + i * 4] + 7; %[1]s
		i = i + 1;
		if i < n goto next;
		return ();
	}`
	for _, target := range testenv.Targets {
		listing := func(touch string) string {
			options := &cmmc.Options{Target: target}
			m, err := cmmc.Parse(options, cmmc.Source{Name: "fill.cmm", Text: fmt.Sprintf(program, touch)})
			if err != nil {
				t.Fatal(err)
			}
			text, err := cmmc.Listing(m, options)
			if err != nil {
				t.Fatal(err)
			}
			return sourceLines.ReplaceAllString(string(text), "")
		}
		if diff := cmp.Diff(listing(""), listing("prim %touch(p);")); diff != "" {
			t.Errorf("%s: %s", target, diff)
		}
	}
}

var sourceLines = regexp.MustCompile(`(?m)^\s*(#|//) .*\n`)
