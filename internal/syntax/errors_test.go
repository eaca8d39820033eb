package syntax_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func check(text string) error {
	result, err := parse(text)
	if err != nil {
		return err
	}
	return ir.Check(result.Module)
}

func diagnostics(t *testing.T, err error) ir.Diagnostics {
	t.Helper()
	return testenv.ErrorAs[ir.Diagnostics](t, err)
}

// In each source, «text» stands just before the place of an error whose message has that text.
var mistakes = []string{
	"f() { W_ x; x = 1«expected ';' after '1'»\n x = «expected an expression»; return (x«expected ',' or ')'»; }\ng() { goto «no label 'don'»don; }",
	"f(W_ count) { «did you mean 'count'»cuont = 1; goto «did you mean 'again'»agian; again: return (); }",
	"f(W_ x) { if (x «expected ')'»= 1) { y = 1; } else { x = 2; } return («did you mean 'quot'»%qout(x, x)); }",
	"f(W_ x) { if (x) «'{' or 'goto'»return (); switch x { case 1: «'{' or 'goto'»x = 1; case 2: { } } return (); }",
	"f(W_ x) { switch x { default: { } «a default already»default: { } case «a constant is needed»x: { } } }",
	"f() { «no 'while'»while (1) { x = 1; } «no 'for'»for (i = 0; i < 1; i = i + 1) { } return (); }",
	"f() { W_ x «cannot give a value»= 1; x = «a call is a statement»g(1); «write 'call'»g(); «did you mean 'Sp_adj'»Sp_ajd(1); }",
	"f() { if (1) { return ();\n}\n«is a '}' missing»g(W_ x) { return (); }\nh() { return (); }",
	"f(W_ x) { «reaches the end»}\n  «expected a procedure»return (x);\n  x = 1;\nl:\n  x = 2;\n}\ng() { return (); }",
	"f() { return (1 «gives no value»&& 2); W_[(«gives no value»!1) + 1] = 0; if 1 < 2 «do not chain»< 3 { } }",
	"f(W_ a, W_ «two parameters»a) { W_ b; I8 «another type»b; }\ng(W_ b) { return (&«no address»b, «no register R11»R11); }",
	"f() { «did you mean 'bits32'»bits23 x; «not supported»bits512 v; prim %«did you mean 'memmove'»memmoev(); }",
	`f() { return («decimal in GHC»"\101", «ambiguous»"\x41B", «unknown escape»"\?", «hexadecimal»"\xg"); }`,
	"f() { return («64 bits»18446744073709551616, «invalid number»09, «invalid number»1x, «is a float»1.5::I8, «no character literals»'a'); }",
	`f() { foreign «convention»"go" g(1 «hint»"pointer") «"safe"»"quick"; «one result»(struct{I8}[0]) = call g(); }`,
	"«section \"data\"»W_ x;\n«its results»W_ f() { }\ng()«needs a body»;\n«did you mean 'section'»sectoin data { }",
	`section «did you mean 'rodata'»"rodta" { a: «does not fit»I8 256; «does not fit»I8 -129; «bits32 is needed»I32 a; W_ a «address»* 2; }`,
	`section "data" { a: W_ 1 «by zero»/ 0; «float64»W_ 1.5; «defined twice»a: } f() { «is an address»a = 1; }`,
	"signature S(W_); signature S(W_ x); signature «other types»S(D_);",
	"#«did you mean 'define'»defien A\n#«without #if»endif\n#«#error no good»error no good\n#if 1 «in #if»2\n#else\n#«after #else»else\n#endif",
	"#define F(a, b) a\n#define G«different names»(a, a)\nf() { return («it takes 2, and has 1»F(1)); }",
	"#pragma «'preempt'»cmmc checks(heap)\nf() checks(«'stack'»heap) { }",
	"#define «must be a constant»BLOCK_SIZE big\n",
	"#include «did you mean 'Cmm.h'»\"Cnm.h\"\nnever read",
	"f() { return (); }\n«no closing '*/'»/* f() {",
	"«no #endif»#if 1\n",
	"#define F(a) a\nf() { «no closing ')'»F((1); }",
	"f(I8 a) {\nW_ count;\n«not declared»cuont = 1.5;\n«cannot assign»a = count;\na = cuont;\nif a goto «no label»out;\n«reaches the end»}",
	"f(W_ a) {\nI8 b «expected ';'»c;\nb = c; }\ng() {\n«takes 1 argument»call f();\n(W_ r) = call f(1);\nreturn (r); }",
	"f(vec128 v) { «no global registers for vectors»XMM1 = v; return (); }\ng { «for vectors»SAVE_V32_ARG_REGS(); jump g «for vectors»V16_ARG_REGS; }",
	"f { jump f [R1, «for vectors»YMM2]; }\ng() { return (1 `add` «expected an expression»-1); }",
	"INFO_TABLE_RET(f, 30, W_ info, bits8xN «the same size on every CPU»v) { jump f_info; }",
	"f() { return ()«the file ends»;",
}

func TestEachMistakeGetsOneError(t *testing.T) {
	for _, marked := range mistakes {
		var text string
		var places, messages []string
		for rest := header + marked; rest != ""; {
			before, after, found := strings.Cut(rest, "«")
			text += before
			var message string
			message, rest, _ = strings.Cut(after, "»")
			if found {
				places = append(places, fmt.Sprintf("a.cmm:%d:%d", 1+strings.Count(text, "\n"), len(text)-strings.LastIndex(text, "\n")))
				messages = append(messages, message)
			}
		}
		_, err := parse(text)
		list, _ := errors.AsType[ir.Diagnostics](err)
		ok := len(list) == len(places)
		for i := 0; ok && i < len(list); i++ {
			ok = strings.HasPrefix(list[i].String(), places[i]+": error: ") && strings.Contains(list[i].Message, messages[i])
		}
		if !ok {
			t.Errorf("want %q at %v, got\n%v", messages, places, err)
		}
	}
}

func TestRendering(t *testing.T) {
	writeFiles(t, fstest.MapFS{
		"outer.h": file("\n#include \"inner.h\""),
		"inner.h": file("#define BAD(x) (x + )\n#define USE BAD(1)\ng() {\r\n\t/* 注\x1b\xff */ return (USE);\r\n}\r\n"),
	})
	_, err := parse("#include \"outer.h\"\n#line 40 \"prog.scm\"\ng { jump g; }")
	list := diagnostics(t, err)
	want := `In file included from a.cmm:1:
In file included from outer.h:2:
inner.h:4:22: error: expected an expression, but found ')'
	/* 注<U+001B><FF> */ return (USE);
	                             ^
inner.h:2:13: note: expanded from macro 'USE'
#define USE BAD(1)
            ^
inner.h:1:21: note: expanded from macro 'BAD'
#define BAD(x) (x + )
                    ^
prog.scm:40:1: error: 'g' is defined twice
g { jump g; }
^
inner.h:3:1: note: the first definition is here
g() {
^
`
	if diff := cmp.Diff(want, list.Text(false)); diff != "" {
		t.Error(diff)
	}
	if coloured := list.Text(true); !strings.Contains(coloured, "\x1b[1;31merror:\x1b[0m") {
		t.Errorf("no colour in %q", coloured)
	}
	var json strings.Builder
	want = `[{"severity":"error","file":"prog.scm","line":40,"column":1,"message":"'g' is defined twice","notes":[` +
		`{"severity":"note","file":"inner.h","line":3,"column":1,"message":"the first definition is here",` +
		`"includedFrom":[{"file":"a.cmm","line":1,"column":10},{"file":"outer.h","line":2,"column":10}]}]}]` + "\n"
	if err := list[1:].WriteJSON(&json); err != nil || json.String() != want {
		t.Errorf("got %s, %v", json.String(), err)
	}
}

// doubling defines M0 as first, and each later macro by a format of its number and the one before.
func doubling(first, format string) string {
	text := "#define M0" + first + "\n"
	for i := range 60 {
		text += fmt.Sprintf(format, i+1, i)
	}
	return text
}

func TestLimits(t *testing.T) {
	const million = 1_000_000
	headers := fstest.MapFS{"self.h": file(`#include "self.h"`), "0.h": file("")}
	for i := range 60 {
		headers[fmt.Sprint(i+1, ".h")] = file(strings.Repeat(fmt.Sprintf("#include \"%d.h\"\n", i), 2))
	}
	writeFiles(t, headers)
	for name, c := range map[string]struct{ text, want string }{
		"parentheses":       {"f() { return (" + strings.Repeat("(", million), "nests more than"},
		"prefixes":          {"f() { return (" + strings.Repeat("~-", million), "nests more than"},
		"loads":             {"f() { return (" + strings.Repeat("b8[", million), "nests more than"},
		"blocks":            {"f() {" + strings.Repeat("if 1 {", million), "nests more than"},
		"structs":           {`f() { foreign "C" g(` + strings.Repeat("struct{", million), "nests more than"},
		"sum":               {"f() { return (" + strings.Repeat("1+", million) + "1); }", "operators and operands"},
		"#if":               {"#if " + strings.Repeat("(", million) + "\n#endif", "too much nesting"},
		"self include":      {`#include "self.h"`, "includes nest"},
		"doubling includes": {`#include "60.h"`, "too much text"},
		"doubling macro":    {doubling(" x = 1;", "#define M%d M%d M%[2]d\n") + "f(b64 x) { M60 }", "too much text"},
		"doubling nothing":  {doubling("", "#define M%d M%d M%[2]d\n") + "M60", "too much text"},
		"doubling argument": {doubling("(x) x", "#define M%d(x) M%d(x x)\n") + "M60(;)", "too much text"},
		"doubling name":     {doubling("(x) x", "#define M%d(x) M%d(x##x)\n") + "M60(a)", "too much text"},
		"doubling string":   {doubling("(x) x", "#define M%d(x) M%d(#x)\n") + "M60(a)", "too much text"},
		"doubling text": {doubling(` b8[] "`+strings.Repeat("a", 5000)+`";`,
			"#define M%d M%d M%[2]d\n") + `section "data" { M60 }`, "too much text"},
		"nested arguments": {"#define F(x) x\n" + strings.Repeat("F(", 5000) + strings.Repeat(")", 5000), "too much text"},
		"petabyte":         {`section "bss" { a: bits8[1 << 50]; }`, "must be from 0 to"},
		"many arrays":      {`section "bss" { a:` + strings.Repeat("bits64[1 << 26];", 3) + "}", "data takes more"},
		"errors":           {"f() {" + strings.Repeat("?;", million), "stopped after"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := check(c.text)
			runtime.ReadMemStats(&after)
			text := diagnostics(t, err).Text(false)
			if !strings.Contains(text, c.want) || len(text) > 20_000 {
				t.Errorf("want a short error with %q, got %.2000s", c.want, text)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<30 {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestLongChainsAreNoNesting(t *testing.T) {
	const n = 20_000
	for _, text := range []string{
		"f(b64 x) {" + strings.Repeat("if x { x = 1; } else ", n) + "{ } return (x); }",
		"f(b64 x) { if " + strings.Repeat("x && ", n) + "x { } return (" + strings.Repeat("x + ", n) + "x); }",
	} {
		if _, err := parse(text); err != nil {
			t.Error(err)
		}
	}
}

func readsFiles(text string) bool {
	return strings.Count(text, "include") > strings.Count(text, header)
}

// survives requires that text is refused with a position, or that the checker can work on it.
func survives(t *testing.T, text string) {
	if readsFiles(text) {
		return
	}
	if err := check(text); err != nil &&
		(diagnostics(t, err)[0].File == "" || strings.Contains(err.Error(), "error: ill-formed IR")) {
		t.Error(err)
	}
}

var mutations = flag.Int("mutations", 1000, "how many programs TestMutatedPrograms makes")

func TestMutatedPrograms(t *testing.T) {
	testenv.AnyHost(t)
	programs := append(plainPrograms(t), syntax.File{Text: unformatted})
	splitter := regexp.MustCompile(`"[^"\n]*"|\w+|\s+|.`)
	var split [][]string
	for _, program := range programs {
		split = append(split, splitter.FindAllString(program.Text, 1500))
	}
	fillers := []string{"", "", "\n", "\n\n", " ", " // c\n", "/* c */", "/* c\n */",
		"\\\n", "\n#if 1\n#endif\n", ";", "static "}
	random := rand.New(rand.NewPCG(1, 2))
	for range *mutations {
		pieces := slices.Clone(split[random.IntN(len(split))])
		for range 1 + random.IntN(4) {
			switch i := random.IntN(len(pieces)); random.IntN(3) {
			case 0:
				pieces[i] = fillers[random.IntN(len(fillers))]
			case 1:
				pieces[i] += fillers[random.IntN(len(fillers))]
			default:
				pieces[i] = pieces[random.IntN(len(pieces))]
			}
		}
		text := strings.Join(pieces, "")
		survives(t, text)
		formatsSafely(t, text)
		if t.Failed() {
			t.Fatal(text)
		}
	}
}

func FuzzParser(f *testing.F) {
	for _, program := range readFiles(f, "testdata/errors/*.cmm") {
		f.Add(program.Text)
	}
	unmark := strings.NewReplacer("«", "/*", "»", "*/")
	for _, marked := range mistakes {
		f.Add(header + unmark.Replace(marked))
	}
	f.Add(unformatted)
	f.Fuzz(survives)
}

func FuzzPreprocessor(f *testing.F) {
	f.Add("#define F(a, ...) a##1 + #a, ##__VA_ARGS__\n#define G F", "G(G(x), 2)")
	f.Add("#if defined(A) ? 1u << 2 : -3 % 2\n#define A(x) x.y\n#elif 0\n#else\n#line 7 \"f\"\n#endif", "A(__LINE__)")
	f.Fuzz(func(t *testing.T, directives, use string) {
		survives(t, directives+"\nmain() { return ("+use+"); }")
	})
}
