package cmmc_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const modulePath = "github.com/cmmc/cmmc"

// mayImport says what each part of the product may import from the others, as docs/architecture.md
// describes. A package belongs to the nearest directory that is listed.
var mayImport = map[string][]string{
	"internal/ir":        {},
	"internal/frame":     {"internal/ir"},
	"cmm":                {"internal/ir"},
	"internal/syntax":    {"internal/ir"},
	"internal/cheader":   {"internal/ir"},
	"internal/object":    {"internal/ir", "internal/frame"},
	"rts":                {"internal/ir", "internal/frame"},
	"internal/escape":    {"internal/ir", "internal/object"},
	"internal/callgraph": {"internal/ir", "internal/escape"},
	"lower":              {"internal/ir", "internal/frame", "internal/object", "internal/escape", "internal/callgraph"},
	"amd64":              {"internal/ir", "internal/object", "lower"},
	"arm64":              {"internal/ir", "internal/object", "lower"},
	"internal/explain":   {"internal/ir", "lower"},
	"internal/loader":    {"internal/ir", "internal/frame", "internal/object", "lower", "rts"},
	"internal/interp":    {"internal/ir", "internal/frame", "internal/object", "internal/loader", "internal/escape", "lower"},
	"internal/driver": {
		"internal/ir", "internal/syntax", "internal/interp", "internal/object", "rts", "lower", "amd64", "arm64",
		"internal/loader", "internal/cheader", "internal/explain", "internal/callgraph",
	},
	".":        {"cmm", "internal/driver", "internal/loader", "internal/syntax"},
	"cmd":      {".", "cmm", "internal/syntax"},
	"examples": {".", "cmm"},
}

// utilities import nothing of ours, and any part may import them.
var utilities = []string{"internal/callsite", "internal/dominators", "internal/goasm", "internal/grow", "internal/isa", "internal/libc", "internal/round", "internal/spelling", "internal/wire"}

// forTests is the part that holds every other package under internal. It may import anything.
const forTests = "internal"

func partOf(dir string) string {
	for mayImport[dir] == nil && dir != forTests && !slices.Contains(utilities, dir) {
		dir = path.Dir(dir)
	}
	return dir
}

func TestImportsRunOneWay(t *testing.T) {
	testenv.AnyHost(t)
	testenv.Check(t, filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		from := partOf(path.Dir(name))
		switch {
		case err != nil:
			return err
		case name == "bench" || path.Base(name) == "testdata" || name == ".git":
			return fs.SkipDir
		case from == forTests || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		for _, spec := range file.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath)
			to := partOf(path.Clean("./" + dir))
			if ours && to != from && !slices.Contains(utilities, to) && !slices.Contains(mayImport[from], to) {
				t.Errorf("%s imports %s, but %s may not depend on %s", name, spec.Path.Value, from, to)
			}
		}
		return err
	}))
}
