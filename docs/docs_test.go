//go:build linux

// Package docs_test compiles each block of Cmm in the manual. It also runs one that a block marked
// "output" directly follows.
package docs_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

var example = regexp.MustCompile("(?ms)^```cmm\n(.*?)^```\n(?:\n```output\n(.*?)^```)?")

func readPage(t *testing.T, path string) string {
	t.Helper()
	return strings.ReplaceAll(testenv.ReadFile(t, path), "\r\n", "\n")
}

func TestExamples(t *testing.T) {
	for _, page := range testenv.Glob(t, "*.md", "../README.md") {
		for i, match := range example.FindAllStringSubmatch(readPage(t, page), -1) {
			name := fmt.Sprintf("%s-%d", filepath.Base(page), i+1)
			t.Run(name, func(t *testing.T) { checkExample(t, cmmc.Source{Name: name, Text: match[1]}, match[2]) })
		}
	}
}

func checkExample(t *testing.T, source cmmc.Source, want string) {
	for _, target := range testenv.Targets {
		options := &cmmc.Options{Target: target, Verify: true}
		m, err := cmmc.Parse(options, source)
		if err == nil {
			_, err = cmmc.Object(m, options)
		}
		if err != nil {
			t.Fatalf("%s: %v", target, err)
		}
	}
	if want != "" {
		m, _ := cmmc.Parse(nil, source)
		if diff := cmp.Diff(want, testprogram.Output(t, m)); diff != "" {
			t.Error(diff)
		}
	}
}

// The reference gives a family of names once, with N for the width and ORDER for the ordering.
func TestEveryOperationAndPrimitiveIsDocumented(t *testing.T) {
	pages := readPage(t, "operations.md") + readPage(t, "ghc.md") + strings.ReplaceAll(readPage(t, "vectors.md"), "%", " ")
	variant := regexp.MustCompile(`(_(seqcst|acquire|release|acqrel|relaxed))?(8|16|32|64)f?$|^(prefetch)\d$|^(LDV_|TICK_ALLOC_).*`)
	for _, name := range append(ir.OpNames(), ir.PrimNames()...) {
		family := variant.ReplaceAllString(name, "$4$5")
		if !regexp.MustCompile("[` ]" + family + "(_ORDER|N|[`(*])").MatchString(pages) {
			t.Errorf("%s is not documented", name)
		}
	}
}

// The Go of these pages is tested where it comes from.
func TestGoBlocksAreExamples(t *testing.T) {
	flatten := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var tests string
	for _, file := range testenv.Glob(t, "../cmm/*_test.go", "../example*_test.go") {
		tests += flatten(readPage(t, file))
	}
	for _, page := range []string{"builder.md", "debugging.md", "exceptions.md", "threads-in-go.md"} {
		for _, match := range regexp.MustCompile("(?ms)^```go\n(.*?)^```").FindAllStringSubmatch(readPage(t, page), -1) {
			if !strings.Contains(tests, flatten(match[1])) {
				t.Errorf("%s: no example has\n%s", page, match[1])
			}
		}
	}
}
