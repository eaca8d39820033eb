package driver

import (
	"testing"

	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// An excerpt that does not parse is passed over in silence, so no other test would notice one.
func TestExcerptsParse(t *testing.T) {
	testenv.AnyHost(t)
	procs := 0
	for _, file := range testenv.Glob(t, "../../testdata/run/*.cmm") {
		m, err := Parse(&Options{}, []syntax.File{{Name: file, Text: testenv.ReadFile(t, file)}})
		if err != nil {
			continue // it needs flags or other files
		}
		for _, x := range excerptsOf(m) {
			parsed, err := x.parse()
			if err != nil {
				t.Fatalf("%s: %v\n%s", file, err, x.Text)
			}
			if *parsed.Procs[0].Layout != *m.Layout {
				t.Errorf("%s: the excerpt is for another runtime", file)
			}
			procs += len(parsed.Procs)
		}
	}
	if procs < 100 {
		t.Errorf("only %d procedures were in excerpts", procs)
	}
}
