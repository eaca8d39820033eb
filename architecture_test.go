package cmmc_test

import (
	"go/ast"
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
	"internal/profile":   {"internal/ir", "internal/callgraph", "rts"},
	"lower":              {"internal/ir", "internal/frame", "internal/object", "internal/escape", "internal/callgraph"},
	"amd64":              {"internal/ir", "internal/object", "lower"},
	"arm64":              {"internal/ir", "internal/object", "lower"},
	"internal/gopackage": {"internal/ir", "internal/syntax", "internal/object", "internal/callgraph", "lower"},
	"internal/csource":   {"internal/ir", "lower"},
	"internal/llvmir":    {"internal/ir", "lower"},
	"internal/explain":   {"internal/ir", "lower"},
	"internal/loader":    {"internal/ir", "internal/frame", "internal/object", "lower", "rts"},
	"internal/interp":    {"internal/ir", "internal/frame", "internal/object", "internal/loader", "internal/escape", "lower", "rts"},
	"internal/driver": {
		"internal/ir", "internal/syntax", "internal/interp", "internal/object", "rts", "lower", "amd64", "arm64",
		"internal/loader", "internal/cheader", "internal/explain", "internal/gopackage", "internal/callgraph", "internal/profile",
		"internal/csource", "internal/llvmir",
	},
	".":        {"cmm", "internal/driver", "internal/loader", "internal/syntax"},
	"libc":     {},
	"cmd":      {".", "libc", "cmm", "internal/syntax"},
	"examples": {".", "libc", "cmm"},
}

// layersOfLower lists the packages under lower from the bottom up. One may import only those of lower
// layers. A package belongs to the nearest directory that is listed.
var layersOfLower = [][]string{
	{"abi", "code", "lanes"},
	{"ssa", "primitive", "gas"},
	{"cost", "portable", "internal/analysis/loops", "internal/analysis/ranges", "internal/analysis/uses"},
	{"mach", "internal/analysis/scev"},
	{"internal/analysis/branches", "internal/analysis/memory"},
	{"internal/analysis"},
	{"internal/opt"},
	{"internal/opt/scalar"},
	{"internal/opt/loop"},
	{"internal/opt/vector"},
	{"internal/touch"},
	{"internal/construct", "internal/preempt"},
	{"internal"}, // the other stages, which only the pass table joins
	{"internal/view"},
	{"."},
}

// utilities import nothing of ours, and any part may import them.
var utilities = []string{"internal/callsite", "internal/dominators", "internal/goasm", "internal/grow", "internal/hostc", "internal/isa", "internal/libc", "internal/round", "internal/spelling", "internal/wire"}

// forTests is the part that holds every other package under internal. It may import anything.
const forTests = "internal"

func partOf(dir string) string {
	for mayImport[dir] == nil && dir != forTests && !slices.Contains(utilities, dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// eachGoFile visits the module's Go files.
func eachGoFile(t *testing.T, mode parser.Mode, visit func(name string, file *ast.File, positions *token.FileSet)) {
	testenv.AnyHost(t)
	testenv.Check(t, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "bench" || name == ".git" || entry.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, nil, mode)
		if err == nil {
			visit(filepath.ToSlash(name), file, positions)
		}
		return err
	}))
}

func TestImportsRunOneWay(t *testing.T) {
	eachGoFile(t, parser.ImportsOnly, func(name string, file *ast.File, _ *token.FileSet) {
		from := partOf(path.Dir(name))
		if from == forTests || strings.HasSuffix(name, "_test.go") {
			return
		}
		for _, spec := range file.Imports {
			dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath)
			if strings.Contains(dir, "purego") && path.Dir(name) != "internal/hostc/link" {
				t.Errorf("%s imports purego, which would make every program dynamic: use package hostc", name)
			}
			to := partOf(path.Clean("./" + dir))
			if ours && to != from && !slices.Contains(utilities, to) && !slices.Contains(mayImport[from], to) {
				t.Errorf("%s imports %s, but %s may not depend on %s", name, spec.Path.Value, from, to)
			}
		}
	})
}

func layerOf(dir string) int {
	for {
		layer := slices.IndexFunc(layersOfLower, func(dirs []string) bool { return slices.Contains(dirs, dir) })
		if layer >= 0 {
			return layer
		}
		dir = path.Dir(dir)
	}
}

func TestLowerIsLayered(t *testing.T) {
	eachGoFile(t, parser.ImportsOnly, func(name string, file *ast.File, _ *token.FileSet) {
		from, isInLower := strings.CutPrefix(name, "lower/")
		if !isInLower || strings.HasSuffix(name, "_test.go") {
			return
		}
		for _, spec := range file.Imports {
			to, isOfLower := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePath+"/lower/")
			if isOfLower && layerOf(to) >= layerOf(path.Dir(from)) {
				t.Errorf("%s imports %s, which is not of a lower layer", name, spec.Path.Value)
			}
		}
	})
}

// The header of an if or a switch may declare variables, or catch an error. Any other statement is
// easier to see on a line of its own.
func TestHeadersOnlyDeclare(t *testing.T) {
	eachGoFile(t, parser.SkipObjectResolution, func(name string, file *ast.File, positions *token.FileSet) {
		for node := range ast.Preorder(file) {
			var header ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				header = node.Init
			case *ast.SwitchStmt:
				header = node.Init
			}
			if header != nil && !declaresOrCatches(header) {
				t.Errorf("%s: give this statement a line of its own", positions.Position(header.Pos()))
			}
		}
	})
}

func declaresOrCatches(s ast.Stmt) bool {
	assignment, ok := s.(*ast.AssignStmt)
	if !ok {
		return false
	}
	last, isName := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	return assignment.Tok == token.DEFINE || isName && last.Name == "err"
}
