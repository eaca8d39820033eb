package lower_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/amd64"
	"github.com/cmmc/cmmc/arm64"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/rts"
)

// testdata/README.md describes the files here.
const passTests = "../testdata/pass"

func targetNamed(name string) *mach.Target {
	if name == "arm64" {
		return arm64.Target(0)
	}
	return amd64.Target(0)
}

// expectation is a comment such as "// WANT 2: load".
type expectation struct {
	text    string
	kind    string // WANT, NOT or SAME
	count   int    // of matches, or 0 for any number but none
	pattern *regexp.Regexp
}

var expectationLine = regexp.MustCompile(`(?m)^// (WANT|NOT|SAME)(?: (\d+))?(?: on (\w+))?(?:: (.*))?$`)

func expectationsIn(text, target string) (list []expectation) {
	for _, parts := range expectationLine.FindAllStringSubmatch(text, -1) {
		if parts[3] == "" || parts[3] == target {
			count, _ := strconv.Atoi(parts[2])
			list = append(list, expectation{parts[0], parts[1], count, regexp.MustCompile("(?m)" + parts[4])})
		}
	}
	return list
}

// holds compares the code after a pass with an expectation, given the code that it would be without.
func (e expectation) holds(with, without string) bool {
	found := len(e.pattern.FindAllString(with, -1))
	switch e.kind {
	case "SAME":
		return operationsOf(with) == operationsOf(without)
	case "NOT":
		return found == 0
	}
	return found > 0 && (e.count == 0 || found == e.count)
}

var (
	numberedName = regexp.MustCompile(`\b[vb]\d+\b`)
	blockHeading = regexp.MustCompile(`^\w+:`)
	loopDepth    = regexp.MustCompile(`loop depth \d+`)
)

// operationsOf gives the operations of a procedure, whatever their numbers and the empty blocks between
// them, with the depth of the loop that each is in.
func operationsOf(code string) string {
	var lines []string
	depth := ""
	for line := range strings.Lines(code) {
		switch {
		case strings.HasPrefix(line, "  goto"), strings.Contains(line, " = phi "):
		case blockHeading.MatchString(line):
			depth = loopDepth.FindString(line)
		default:
			lines = append(lines, depth+numberedName.ReplaceAllString(line, "_"))
		}
	}
	return strings.Join(lines, "")
}

// passCase is a procedure, with what a pass makes of it and what it is without the pass.
type passCase struct {
	name, with, without string
	expectations        []expectation
}

// check reports whether the case shows the pass at work: it would fail if the pass did nothing.
func (c passCase) check(t *testing.T) (showsWork bool) {
	t.Helper()
	for _, e := range c.expectations {
		if !e.holds(c.with, c.without) {
			t.Errorf("%s fails %q:\n%s\nWithout the pass it is:\n%s", c.name, e.text, c.with, c.without)
		}
		showsWork = showsWork || !e.holds(c.without, c.without)
	}
	return showsWork
}

func ssaCase(t *testing.T, pass, text, target string) passCase {
	t.Helper()
	with, err := lower.RunPass(pass, text, targetNamed(target))
	testenv.Check(t, err)
	without, err := lower.RunPass("", text, targetNamed(target))
	testenv.Check(t, err)
	return passCase{"the procedure", with, without, expectationsIn(text, target)}
}

// commentedProcedure matches a run of comment lines, and the name of the procedure after it.
var commentedProcedure = regexp.MustCompile(`(?m)((?:^//.*\n)+)(?:static )?(\w+)\(`)

func cmmCases(t *testing.T, pass, text, target string) (cases []passCase) {
	t.Helper()
	m := parse(t, text)
	with, without := dump(t, m, target, pass), dump(t, m, target, pass, pass)
	for _, parts := range commentedProcedure.FindAllStringSubmatch(text, -1) {
		name := parts[2]
		if with[name] == "" {
			t.Fatalf("%s was not compiled", name)
		}
		cases = append(cases, passCase{name, with[name], without[name], expectationsIn(parts[1], target)})
	}
	return cases
}

func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	parsed, err := syntax.Parse([]syntax.File{{Name: "test.cmm", Text: text}}, syntax.Config{Predefined: amd64.Linux.Macros(), Headers: rts.Headers()})
	testenv.Check(t, err)
	testenv.Check(t, ir.Check(parsed.Module))
	return parsed.Module
}

// dump returns the code of each procedure after a stage, by name.
func dump(t *testing.T, m *ir.Module, target, stage string, disable ...string) map[string]string {
	t.Helper()
	var out bytes.Buffer
	_, err := lower.Compile(m, targetNamed(target), lower.Options{
		Optimize: true, Verify: true, Disable: disable,
		Dump: func(after string) io.Writer {
			if after != stage {
				return nil
			}
			return &out
		},
	})
	testenv.Check(t, err)
	code := map[string]string{}
	for _, part := range strings.Split("\n"+out.String(), "\n// ")[1:] {
		heading, body, _ := strings.Cut(part, "\n")
		code[strings.Fields(heading)[0]] = body
	}
	return code
}

// Each optional pass needs a case that fails without it, and one that it must leave alone.
func TestPass(t *testing.T) {
	testenv.AnyHost(t)
	for _, pass := range lower.OptionalPasses() {
		t.Run(pass, func(t *testing.T) {
			var works, holdsBack bool
			for _, file := range testenv.Glob(t, filepath.Join(passTests, pass, "*")) {
				for _, target := range testenv.Targets {
					t.Run(filepath.Base(file)+"/"+target, func(t *testing.T) {
						for _, c := range casesIn(t, pass, file, target) {
							showsWork := c.check(t)
							works = works || showsWork
							holdsBack = holdsBack || !showsWork && len(c.expectations) > 0
						}
					})
				}
			}
			if !works || !holdsBack {
				t.Errorf("has a case that needs the pass: %v; has one that it leaves alone: %v", works, holdsBack)
			}
		})
	}
}

func casesIn(t *testing.T, pass, file, target string) []passCase {
	t.Helper()
	text := testenv.ReadFile(t, file)
	var cases []passCase
	if filepath.Ext(file) == ".ssa" {
		cases = append(cases, ssaCase(t, pass, text, target))
	} else {
		cases = cmmCases(t, pass, text, target)
	}
	checked := 0
	for _, c := range cases {
		checked += len(c.expectations)
	}
	if written := len(expectationsIn(text, target)); checked != written {
		t.Fatalf("%d of the %d expectations stand directly above a procedure", checked, written)
	}
	return cases
}

func TestEveryFolderOfPassTestsIsRun(t *testing.T) {
	folders, err := os.ReadDir(passTests)
	testenv.Check(t, err)
	for _, folder := range folders {
		if !slices.Contains(lower.OptionalPasses(), folder.Name()) {
			t.Errorf("%s is no optional pass", folder.Name())
		}
	}
}

func TestEveryDumpOfSSAParses(t *testing.T) {
	testenv.AnyHost(t)
	var sources []string
	for _, file := range testenv.Glob(t, passTests+"/*/*.cmm") {
		sources = append(sources, testenv.ReadFile(t, file))
	}
	for seed := range uint64(25) {
		sources = append(sources, randprog.Generate(seed).Source())
	}
	reparse := func(s *lower.Snapshot) {
		if s.SSA == nil || s.Stage != "ssa" && s.Stage != "polls" {
			return
		}
		text := lower.Text(s.SSA)
		parsed, err := lower.Reparse(s.SSA, text)
		if err == nil && lower.Text(parsed) != text {
			err = fmt.Errorf("it comes back as:\n%s", lower.Text(parsed))
		}
		if err != nil {
			t.Errorf("%s after %s: %v\nfrom:\n%s", s.Name, s.Stage, err, text)
		}
	}
	for _, source := range sources {
		_, err := lower.Compile(parse(t, source), targetNamed("amd64"), lower.Options{Optimize: true, Trace: reparse})
		testenv.Check(t, err)
	}
}

func TestWrongSSAIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "there is no block",
		"entry\nb:":                         "line 1: this is in no block",
		"b:\nentry\ngoto c":                 "line 3: there is no block c",
		"b:\nb:":                            "line 2: b is defined twice",
		"b:\nentry\nreturn R1=x":            `line 3: there is no value "x"`,
		"b:\nentry\nbits64 x = twist 1":     `line 3: there is no operation "twist"`,
		"b:\nentry\nreturn {Poll":           "line 3: the line ends too soon",
		"b:\nentry\nbits64 x = add 1\ntrap": "wrong number of operands",
	} {
		if _, err := lower.RunPass("", text, targetNamed("amd64")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
