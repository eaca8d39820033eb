package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

type cFunction struct {
	name   string
	params []cmm.Type
	result cmm.Type
}

// cFunctions give exact results for any arguments.
var cFunctions = []cFunction{
	{"ffsl", []cmm.Type{cmm.I64}, cmm.I32}, {"htons", []cmm.Type{cmm.I16}, cmm.I16}, {"htonl", []cmm.Type{cmm.I32}, cmm.I32},
	{"sqrt", []cmm.Type{cmm.F64}, cmm.F64}, {"sqrtf", []cmm.Type{cmm.F32}, cmm.F32}, {"fabs", []cmm.Type{cmm.F64}, cmm.F64},
	{"floor", []cmm.Type{cmm.F64}, cmm.F64}, {"ceilf", []cmm.Type{cmm.F32}, cmm.F32}, {"round", []cmm.Type{cmm.F64}, cmm.F64},
	{"ldexp", []cmm.Type{cmm.F64, cmm.I32}, cmm.F64}, {"fma", []cmm.Type{cmm.F64, cmm.F64, cmm.F64}, cmm.F64},
}

const cCallCost = 10

func (b *body) foreignCall() string {
	b.cost += b.weight * cCallCost
	switch b.IntN(3) {
	case 0:
		f := pick(b.generator, cFunctions...)
		args := strings.Join(b.values(f.params), ", ")
		return b.receivers([]cmm.Type{f.result}) + `foreign "C" ` + f.name + "(" + args + ");\n"
	case 1:
		// A C call is no safepoint, so the procedure may take and read gcptrs.
		results := b.typeList(2)
		p := b.spend(&procedure{style: cmm.CEntry, params: b.typeList(10), results: results[:min(1, len(results))]})
		args := b.arguments(p)
		return b.receivers(p.results) + `foreign "C" ` + p.name + args + ";\n"
	}
	var format, args string
	for range b.IntN(pick(b.generator, 4, 24)) {
		switch t := b.intType(); {
		case b.chance(45):
			format, args = format+"%a", args+", "+b.exact(cmm.F64)
		case t == cmm.I64:
			format, args = format+"%lx", args+", "+b.expr(t, 0)
		default:
			format, args = format+"%x", args+", "+b.expr(t, 0)+pick(b.generator, "", ` "signed"`)
		}
	}
	return fmt.Sprintf("%sforeign \"C\" snprintf(mem + 200, 600, \"%s\"%s);\n", b.receivers([]cmm.Type{cmm.I32}), format, args)
}

// libraryCall gives the C library operands that only simplifying shows to be constants.
func (b *body) libraryCall() string {
	text, size := b.declare(cmm.I64).name, b.declare(cmm.I64).name
	setup := fmt.Sprintf("%s = \"a string of more than a word\" + %d; %s = %d;\n", text, b.IntN(9), size, b.IntN(18))
	if b.chance(30) {
		return setup + b.receivers([]cmm.Type{cmm.I64}) + `foreign "C" strlen(` + text + ");\n"
	}
	return setup + fmt.Sprintf("foreign \"C\" memmove(mem + %d, %s, %s);\n", b.IntN(24), pick(b.generator, text, "mem + 8"), size)
}
