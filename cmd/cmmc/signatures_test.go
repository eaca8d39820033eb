//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// TestSignatures passes random arguments and results each way between Cmm and C. The C side alone
// knows where the members of a struct lie, and checks every one.
func TestSignatures(t *testing.T) {
	signatures := testenv.MoreInCI(25, 70)
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for seed, compiler := range [][]string{
			{testenv.CrossTool(t, target, "gcc")},
			{testenv.Tool(t, "clang"), "--target=" + testenv.Machine(target) + "-linux-gnu"},
		} {
			g := signatureWriter{random: rand.New(rand.NewPCG(uint64(seed), 1))}
			for n := range signatures {
				g.signature(n)
			}
			dir := t.TempDir()
			source := testenv.WriteFile(t, dir, "main.c", cPrelude+g.c.String()+"int main(void) {\n"+g.main.String()+cEnding)
			testenv.Output(t, exec.Command(compiler[0], append(compiler[1:], "-O1", "-c", source, "-o", source+".o")...))
			object := compileAlone(t, target, nil, "-c", "--verify", "--header", dir+"/other.h",
				testenv.WriteFile(t, dir, "other.cmm", "#include \"Cmm.h\"\n"+g.cmm.String()))
			testenv.Output(t, exec.Command(compiler[0], append(compiler[1:], "-fsyntax-only", dir+"/other.h")...))
			wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), source+".o", object, "-o", dir+"/program"))
			wantOutput(t, testenv.Command(t, target, dir+"/program"), fmt.Sprintln(g.checks, "checks"))
		}
	})
}

const (
	cPrelude = `#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
static int checks;
__attribute__((noinline)) static void expect(int holds, const char *what) {
  checks++;
  if (!holds) printf("wrong: %s\n", what);
}
#define EXPECT(condition) expect(condition, #condition)
// Another member of a union may have left a NaN.
#define SAME(a, b) (a == b || (a != a && b != b))
`
	cEnding = "printf(\"%d checks\\n\", checks);\n}\n"
)

// A ctype is a scalar, or a struct or union if it has members.
type ctype struct {
	c, cmm, hint string
	members      []ctype
	count        int // of an array, as a member
}

var scalars = []ctype{
	{c: "int8_t", cmm: "I8", hint: ` "signed"`}, {c: "uint8_t", cmm: "I8"},
	{c: "int16_t", cmm: "I16", hint: ` "signed"`}, {c: "uint16_t", cmm: "I16"},
	{c: "float", cmm: "F_"}, // these five cannot be variadic arguments
	{c: "double", cmm: "D_"}, {c: "int32_t", cmm: "I32", hint: ` "signed"`}, {c: "uint64_t", cmm: "I64"},
}

type signatureWriter struct {
	random        *rand.Rand
	c, cmm, main  strings.Builder
	names, checks int
}

func (g *signatureWriter) name(stem string) string {
	g.names++
	return fmt.Sprint(stem, g.names)
}

func (g *signatureWriter) pick(from []ctype) ctype { return from[g.random.IntN(len(from))] }

func (g *signatureWriter) structOf(from []ctype, depth int) ctype {
	keyword := []string{"struct", "struct", "union"}[g.random.IntN(3)]
	s := ctype{c: keyword + " " + g.name("s")}
	var c, cmm []string
	for i := range 1 + g.random.IntN(3+depth) {
		m, length := g.pick(from), ""
		if depth > 0 && g.random.IntN(4) == 0 {
			m = g.structOf(from, depth-1)
		}
		if g.random.IntN(5) == 0 {
			m.count = 1 + g.random.IntN(3)
			length = fmt.Sprintf("[%d]", m.count)
		} else if width, isInteger := strings.CutPrefix(m.cmm, "I"); isInteger && g.random.IntN(2) == 0 {
			most, _ := strconv.Atoi(width)
			length = fmt.Sprintf(": %d", 1+g.random.IntN(most))
		}
		s.members = append(s.members, m)
		c, cmm = append(c, fmt.Sprintf("%s m%d%s;", m.c, i, length)), append(cmm, m.cmm+length)
	}
	s.cmm = keyword + "{" + strings.Join(cmm, ", ") + "}"
	fmt.Fprintf(&g.c, "%s { %s };\n", s.c, strings.Join(c, " "))
	return s
}

func (g *signatureWriter) anyType(from []ctype) ctype {
	if g.random.IntN(2) == 0 {
		return g.pick(from)
	}
	// Structs of bytes have odd sizes, and those of one float type have rules of their own.
	kinds := [][]ctype{scalars, scalars, scalars[:3], scalars[4:5], scalars[5:6], scalars[4:7], scalars[4:]}
	return g.structOf(kinds[g.random.IntN(len(kinds))], 1)
}

// leaves lists the paths to the scalars in t.
func (t ctype) leaves(path string) (paths []string) {
	if t.members == nil {
		return []string{path}
	}
	for i, m := range t.members {
		if m.count == 0 {
			paths = append(paths, m.leaves(fmt.Sprintf("%s.m%d", path, i))...)
		}
		for k := range m.count {
			paths = append(paths, m.leaves(fmt.Sprintf("%s.m%d[%d]", path, i, k))...)
		}
	}
	return paths
}

// A sample is a C variable with a random value, and a function NAME_check that compares another
// with it. It is checked once in each direction.
type sample struct {
	ctype
	name string
}

func (g *signatureWriter) sample(t ctype) sample {
	s := sample{t, g.name("v")}
	fmt.Fprintf(&g.c, "%s %s;\nconst long %[2]s_size = sizeof %[2]s;\nvoid %[2]s_check(%[1]s *p) {\n", t.c, s.name)
	for _, path := range t.leaves("") {
		fmt.Fprintf(&g.main, "{ uint64_t x = %#xull; %s%s = x; }\n", g.random.Uint64(), s.name, path)
		fmt.Fprintf(&g.c, "  EXPECT(SAME((*p)%s, %s%[1]s));\n", path, s.name)
		g.checks += 2
	}
	g.c.WriteString("}\n")
	return s
}

func (g *signatureWriter) signature(n int) {
	variadic, from := n%5 == 0, scalars
	if n%3 == 0 {
		from = scalars[4:6] // so that the float registers run out
	}
	result, args := g.sample(g.anyType(scalars)), []sample{g.sample(g.pick(scalars[5:]))}
	if variadic {
		from = scalars[5:]
	}
	for range g.random.IntN(14) {
		args = append(args, g.sample(g.anyType(from)))
	}
	g.callee(n, result, args, variadic)
	g.caller(n, result, args)
	g.export(n, result, args)
}

func join(args []sample, format func(sample) string) string {
	var texts []string
	for _, a := range args {
		texts = append(texts, format(a))
	}
	return strings.Join(texts, ", ")
}

func cParam(a sample) string { return a.c + " p" + a.name }

func (g *signatureWriter) callee(n int, result sample, args []sample, variadic bool) {
	if variadic {
		fmt.Fprintf(&g.c, "%s callee%d(%s, ...) {\n  va_list list;\n  va_start(list, p%s);\n",
			result.c, n, cParam(args[0]), args[0].name)
		for _, a := range args[1:] {
			fmt.Fprintf(&g.c, "  %s = va_arg(list, %s);\n", cParam(a), a.c)
		}
	} else {
		fmt.Fprintf(&g.c, "%s callee%d(%s) {\n", result.c, n, join(args, cParam))
	}
	for _, a := range args {
		if a.members == nil { // at its promoted width, which clang expects the caller to have filled
			fmt.Fprintf(&g.c, "  { volatile __typeof__(+%s) wide = p%[1]s; EXPECT(wide == %[1]s); }\n", a.name)
		} else {
			fmt.Fprintf(&g.c, "  %s_check(&p%[1]s);\n", a.name)
		}
	}
	fmt.Fprintf(&g.c, "  return %s;\n}\n__typeof__(callee%d) *pointer%[2]d = callee%[2]d;\n", result.name, n)
}

func (g *signatureWriter) caller(n int, result sample, args []sample) {
	target := []string{"callee%d", "(W_[pointer%d])"}[n%2]
	call := fmt.Sprintf("ccall "+target+"(%s)", n, join(args, func(a sample) string {
		return a.cmm + "[" + a.name + "]" + a.hint
	}))
	statement := fmt.Sprintf("(%s[p]) = %s;", result.cmm, call)
	if result.members == nil {
		statement = fmt.Sprintf("(%s r) = %s; %[1]s[p] = r;", result.cmm, call)
	}
	fmt.Fprintf(&g.cmm, `export "C" caller%d() returns (W_) {
  W_ p, after;
  reserve 128 = p {
    W_[p + W_[%s_size]] = 0x5a5a5a5a5a5a5a5a;
    %s
    ccall %[2]s_check(p);
    after = W_[p + W_[%[2]s_size]];
  }
  return (after);
}
`, n, result.name, statement)
	fmt.Fprintf(&g.c, "uint64_t caller%d(void);\n", n)
	fmt.Fprintf(&g.main, "EXPECT(caller%d() == 0x5a5a5a5a5a5a5a5a);\n", n)
	g.checks++
}

func (g *signatureWriter) export(n int, result sample, args []sample) {
	returns := result.cmm + result.hint
	ending := fmt.Sprintf("return (%s[%s]);", result.cmm, result.name)
	if result.members != nil {
		returns += " out"
		ending = fmt.Sprintf("prim %%memcpy(out, %s, W_[%[1]s_size], 1); return ();", result.name)
	}
	params := join(args, func(a sample) string { return a.cmm + " p" + a.name + a.hint })
	fmt.Fprintf(&g.cmm, "export \"C\" exported%d(%s) returns (%s) {\n  W_ p;\n", n, params, returns)
	for _, a := range args {
		if a.members == nil {
			fmt.Fprintf(&g.cmm, "  reserve 1 = p { %s[p] = p%s; ccall %[2]s_check(p); }\n", a.cmm, a.name)
		} else {
			fmt.Fprintf(&g.cmm, "  ccall %s_check(p%[1]s);\n", a.name)
		}
	}
	fmt.Fprintf(&g.cmm, "  %s\n}\n", ending)
	fmt.Fprintf(&g.c, "%s exported%d(%s);\n", result.c, n, join(args, cParam))
	fmt.Fprintf(&g.main, "{ %s r = exported%d(%s); %s_check(&r); }\n", result.c, n, join(args, func(a sample) string {
		return a.name
	}), result.name)
}
