package syntax_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/syntax"
)

const unformatted = header + `#define   SHOW(e)  \
     ccall puts(#e)


STRING( s,"x" ) signature  Op(W_)return(W_);
static section "data"{a:W_ -1;align 8;b:Op f;}
section "bss"{c:W_; // one item
align 16;d:e:W_;I8[2];}
f(W_ x)checks( stack ){W_ y;// one
y=-x*~x%3&&&f;   // two

  /* own line */ again:if(x<1||!(y==2))(likely:False){goto again;}
if x{y=1;}else if y{y=2;}else{}
SHOW(x+  y);ASSERT(x)
(y)=call(W_[a])(x` + "`quot`" + `2 , 1 :: I8)with(3);
switch[0..7](x){case 1,2:goto again;default:{y=%neg(x);x=y;}}
ccall h(union {D_,struct{I8:2,I8 : 3}}[x]);
ccall g(struct{D_,I8[2]}[x],"a long string to fill the line","another long string, for the same end",%add(x,y));
#if 0
it's   { not Cmm
#else
if x {
#endif
jump(W_[x])[R1,D1];}}
g{jump f[*];}
h{R1=W_ ! [R1]^W_ ^ [R2];jump W_ ^[R1];}`

const formatted = header + `#define   SHOW(e)  \
     ccall puts(#e)

STRING(s, "x")
signature Op(W_) return (W_);
static section "data" { a: W_ -1; align 8; b: Op f; }
section "bss" {
  c: W_; // one item
  align 16;
  d:
  e:
    W_;
    I8[2];
}

f(W_ x) checks(stack) {
  W_ y;                  // one
  y = -x * ~x % 3 && &f; // two

  /* own line */
again:
  if (x < 1 || !(y == 2)) (likely: False) { goto again; }
  if x {
    y = 1;
  } else if y {
    y = 2;
  } else {
  }
  SHOW(x+ y);
  ASSERT(x)
  (y) = call (W_[a])(x ` + "`quot`" + ` 2, 1::I8) with (3);
  switch [0 .. 7] (x) {
    case 1, 2: goto again;
    default: {
      y = %neg(x);
      x = y;
    }
  }
  ccall h(union{D_, struct{I8: 2, I8: 3}}[x]);
  ccall g(struct{D_, I8[2]}[x], "a long string to fill the line",
      "another long string, for the same end", %add(x, y));
#if 0
it's   { not Cmm
#else
  if x {
#endif
    jump (W_[x]) [R1, D1];
  }
}

g { jump f [*]; }
h {
  R1 = W_![R1] ^ W_^[R2];
  jump W_^[R1];
}
`

func format(t *testing.T, text string) string {
	t.Helper()
	result, err := syntax.Format(syntax.File{Name: "a.cmm", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFormatLayout(t *testing.T) {
	for _, text := range []string{unformatted, formatted, "\xef\xbb\xbf" + strings.ReplaceAll(unformatted, "\n", "\r\n")} {
		if diff := cmp.Diff(formatted, format(t, text)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func TestFormatOnlyMovesSpace(t *testing.T) {
	for _, program := range readFiles(t, "testdata/run/*.cmm", "bench/*/*.cmm",
		"examples/*/*.cmm", "rts/*.cmm", "rts/*.h", "internal/syntax/*.h") {
		once := format(t, program.Text)
		if withoutSpace(once) != withoutSpace(program.Text) {
			t.Errorf("%s: the text changed", program.Name)
		}
		if diff := cmp.Diff(once, format(t, once)); diff != "" {
			t.Errorf("%s: formatting again changes it:\n%s", program.Name, diff)
		}
	}
}

func TestFormatKeepsMeaning(t *testing.T) {
	for _, program := range plainPrograms(t) {
		sameMeaning(t, format(t, program.Text), program.Text)
	}
}

func TestFormatRefusesUnpairedText(t *testing.T) {
	for text, want := range map[string]string{
		"f() {\n":     "a.cmm:1:5: error: this '{' is never closed",
		"f(] {}":      "a.cmm:1:3: error: this ']' has no '[' to close",
		"f() { \"x }": "a.cmm:1:7: error: this string has no closing quote",
		"/* f":        "a.cmm:1:1: error: this comment has no closing '*/'",
	} {
		if _, err := syntax.Format(syntax.File{Name: "a.cmm", Text: text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add(unformatted)
	f.Add("#define S(x) #x\nf() { // c\n return (S(a /* b */+\n1), __LINE__); }")
	f.Add("#define S(x) #x\nf(b64 a) { if a { a = a - 1; } /* c */ return (S(a;\n{b}), a); }")
	f.Fuzz(formatsSafely)
}

func formatsSafely(t *testing.T, text string) {
	once, err := syntax.Format(syntax.File{Name: "a.cmm", Text: text})
	if err != nil || readsFiles(text) {
		return
	}
	if diff := cmp.Diff(once, format(t, once)); diff != "" {
		t.Errorf("formatting again changes it:\n%s", diff)
	}
	if check(text) == nil {
		sameMeaning(t, once, text)
	}
}

func TestFormatKeepsArgumentsOfTheIncludersMacros(t *testing.T) {
	for name, call := range map[string]string{"part.cmm": "SHOW(a+b)", "part.h": "show(a+b)"} {
		got, err := syntax.Format(syntax.File{Name: name, Text: "f() { " + call + "; }"})
		if err != nil || !strings.Contains(got, call) {
			t.Errorf("%s became %q, %v", name, got, err)
		}
	}
}
