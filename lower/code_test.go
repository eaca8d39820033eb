package lower_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
)

var (
	listedProcedure = regexp.MustCompile(`(?ms)^(\w+):\n(.*?)^\t\.size`)
	listingNoise    = regexp.MustCompile(`(?m)^\t(?:#|//|\.?cfi_).*\n`)
)

// TestMachineCode checks what selection, allocation and layout make of the procedures in testdata/code.
func TestMachineCode(t *testing.T) {
	testenv.AnyHost(t)
	for _, file := range testenv.Glob(t, "../testdata/code/*.cmm") {
		for _, target := range testenv.Targets {
			t.Run(filepath.Base(file)+"/"+target, func(t *testing.T) {
				text := testenv.ReadFile(t, file)
				m, machine, options := parse(t, text), targetNamed(target), lower.Options{Optimize: true, Verify: true}
				if strings.Contains(text, "// WITH: x86-64-v3") && target == "amd64" {
					machine = amd64.Target(isa.X86V3)
				}
				if strings.Contains(text, "// WITH: sealed") {
					options.Main = ir.SymbolID(slices.IndexFunc(m.Symbols, func(s ir.Symbol) bool { return s.Name == "main" }))
				}
				listing, err := lower.Listing(m, machine, options)
				testenv.Check(t, err)
				code := map[string]string{}
				for _, parts := range listedProcedure.FindAllStringSubmatch(string(listing), -1) {
					code[parts[1]] = listingNoise.ReplaceAllString(parts[2], "")
				}
				for _, parts := range commentedProcedure.FindAllStringSubmatch(text, -1) {
					name := parts[2]
					for _, e := range expectationsIn(parts[1], target) {
						if code[name] == "" || !e.holds(code[name], "") {
							t.Errorf("%s fails %q:\n%s", name, e.text, code[name])
						}
					}
				}
			})
		}
	}
}
