package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

type cFunction struct {
	name   string
	params []ir.Type
	result ir.Type
}

// cFunctions give exact results for any arguments.
var cFunctions = []cFunction{
	{"ffsl", []ir.Type{ir.I64}, ir.I32}, {"htons", []ir.Type{ir.I16}, ir.I16}, {"htonl", []ir.Type{ir.I32}, ir.I32},
	{"sqrt", []ir.Type{ir.F64}, ir.F64}, {"sqrtf", []ir.Type{ir.F32}, ir.F32}, {"fabs", []ir.Type{ir.F64}, ir.F64},
	{"floor", []ir.Type{ir.F64}, ir.F64}, {"ceilf", []ir.Type{ir.F32}, ir.F32}, {"round", []ir.Type{ir.F64}, ir.F64},
	{"ldexp", []ir.Type{ir.F64, ir.I32}, ir.F64}, {"fma", []ir.Type{ir.F64, ir.F64, ir.F64}, ir.F64},
}

const cCallCost = 10

func (b *body) foreignCall() string {
	b.cost += b.weight * cCallCost
	switch b.IntN(3) {
	case 0:
		f := pick(b.generator, cFunctions...)
		args := strings.Join(b.values(f.params), ", ")
		return b.receivers([]ir.Type{f.result}) + `foreign "C" ` + f.name + "(" + args + ");\n"
	case 1:
		// A C call is no safepoint, so the procedure may take and read gcptrs.
		results := b.typeList(2)
		p := b.spend(&procedure{style: ir.CEntry, params: b.typeList(10), results: results[:min(1, len(results))]})
		args := b.arguments(p)
		return b.receivers(p.results) + `foreign "C" ` + p.name + args + ";\n"
	}
	var format, args string
	for range b.IntN(pick(b.generator, 4, 24)) {
		switch t := b.intType(); {
		case b.chance(45):
			format, args = format+"%a", args+", "+b.exact(ir.F64)
		case t == ir.I64:
			format, args = format+"%lx", args+", "+b.expr(t, 0)
		default:
			format, args = format+"%x", args+", "+b.expr(t, 0)+pick(b.generator, "", ` "signed"`)
		}
	}
	return fmt.Sprintf("%sforeign \"C\" snprintf(mem + 200, 600, \"%s\"%s);\n", b.receivers([]ir.Type{ir.I32}), format, args)
}

// libraryCall gives the C library operands that only simplifying shows to be constants.
func (b *body) libraryCall() string {
	text, size := b.declare(ir.I64).name, b.declare(ir.I64).name
	setup := fmt.Sprintf("%s = \"a string of more than a word\" + %d; %s = %d;\n", text, b.IntN(9), size, b.IntN(18))
	if b.chance(25) {
		order, other := b.declare(ir.I32).name, pick(b.generator, text, "mem + 8", "\"a string of less than a word\"")
		return setup + fmt.Sprintf("(%s) = foreign \"C\" memcmp(%s, %s, %s);\n", order, text, other, size) + b.introduce(ir.I64, order+" == 0")
	}
	if b.chance(30) {
		return setup + b.receivers([]ir.Type{ir.I64}) + `foreign "C" strlen(` + text + ");\n"
	}
	return setup + fmt.Sprintf("foreign \"C\" memmove(mem + %d, %s, %s);\n", b.IntN(24), pick(b.generator, text, "mem + 8"), size)
}
