package ir

import (
	"strings"

	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/spelling"
)

// C calls have no prototypes. This file refuses those calls of the C library that are sure to pass it garbage.

// checkLibraryCall needs the arguments to have their final types.
func (c *checker) checkLibraryCall(s *Stmt, call *Call) {
	target := &c.p.Exprs[call.Target]
	if target.Kind != ExprSymbol || c.m.Symbols[target.Symbol()].Kind != External || len(call.Structs) > 0 {
		return
	}
	name := c.m.Symbols[target.Symbol()].Name
	function := libc.Lookup(name)
	if function.Traits == 0 {
		return
	}
	var integers, floats []ExprID
	for _, id := range call.Args {
		switch t := c.p.Exprs[id].Type; {
		case t == Void:
			return // its mistake has been reported
		case t.IsFloat():
			floats = append(floats, id)
		default:
			integers = append(integers, id)
		}
	}
	c.checkFloats(s, name, function, floats)
	for i, id := range integers {
		if function.FormatsBy(i) {
			c.checkFormat(id, len(integers)-i-1, len(floats))
		}
		if callee := c.procAt(id); function.Calls(i) && callee != nil && !callee.IsCFunction() {
			c.errorf(c.p.Exprs[id].Pos, `%s needs a C function, and '%s' is a Cmm procedure; define it with export "C"`,
				name, c.name(callee)).notef(callee.Pos, "defined here")
		}
	}
}

func (c *checker) checkFloats(s *Stmt, name string, function libc.Function, floats []ExprID) {
	want := F64
	if function.Single {
		want = F32
	}
	if len(floats) < function.Floats {
		c.errorf(s.Pos, "%s takes %s, but is given %d; write 2.0 for 2, or convert with %%%s",
			name, spelling.Count(function.Floats, "float"), len(floats), I2F.Name(want))
	}
	for i, id := range floats {
		switch e := &c.p.Exprs[id]; {
		case e.Type == want:
		case function.Is(libc.PrintsFloats):
			c.errorf(e.Pos, "%s is variadic, and cannot take a float32; convert with %%f2f64", name)
		case i < function.Floats:
			c.mismatch(id, want, "an argument of %s", name)
		}
	}
	if call := &c.p.Calls[s.Index]; function.Is(libc.GivesFloat) && len(call.OwnResults()) == 1 {
		c.checkResultLocals(s, call, name, []Type{want})
	}
}

// checkFormat compares a literal format with the numbers of integers and floats that follow it.
func (c *checker) checkFormat(id ExprID, integers, floats int) {
	e := &c.p.Exprs[id]
	if e.Kind != ExprSymbol {
		return
	}
	format, _ := c.m.stringLiteral(e.Symbol())
	switch wantIntegers, wantFloats := countConversions(format); {
	case floats < wantFloats:
		c.errorf(e.Pos, "the format needs %s, but is given %d", spelling.Count(wantFloats, "float"), floats)
	case integers < wantIntegers:
		c.errorf(e.Pos, "the format needs %s, but is given %d", spelling.Count(wantIntegers, "integer"), integers)
	}
}

// countConversions counts the arguments that a format of printf takes, up to any unusual conversion.
func countConversions(format string) (integers, floats int) {
	format, _, _ = strings.Cut(format, "\x00")
	for {
		_, conversion, _ := strings.Cut(format, "%")
		format = strings.TrimLeft(conversion, "-+ #'0123456789.*hljzt")
		switch {
		case format == "":
			return integers, floats
		case strings.IndexByte("diouxXcspn", format[0]) >= 0:
			integers++
		case strings.IndexByte("aAeEfFgG", format[0]) >= 0:
			floats++
		case format[0] != '%' && format[0] != 'm':
			return integers, floats
		}
		integers += strings.Count(strings.TrimSuffix(conversion, format), "*")
		format = format[1:]
	}
}
