package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
)

// handlerSupport is the least runtime that a try needs. A throw returns if this stack has no handler.
const handlerSupport = `#define CMMC_THROW raise
#define CMMC_RAISE_FAULT raise_fault
#define CMMC_THROWN 184
#define CMMC_EXCEPTION 192
#define CMMC_TRACE_DEPTH 200
raise_fault(bits64 fault, bits64 word) { jump raise(fault); }
raise(bits64 exception) {
bits64 frame, p, flags;
frame = Sp;
next:
p = bits64[frame];
if p == back_info { return (0); }
flags = %zx64(bits32[p - 4]);
if flags & 32 == 0 {
if bits32[p - 8] == 31::bits32 { p = bits64[p + %sx64(bits32[p - 16])]; } else { p = bits64[p - 16] & 63; }
frame = frame + 8 + p * 8;
goto next;
}
bits64[BaseReg + 184] = 1; bits64[BaseReg + 192] = exception;
Sp = frame - (flags >> 8) * 8;
jump (p) [];
}
`

// try has a body that is likely to throw somewhere, and a handler that sees what it did until then.
func (b *body) try() string {
	if !b.mayTry {
		return ""
	}
	guarded := b.nested(func() string {
		b.inTry, b.inScope = true, true
		return b.statements(b.IntN(3)) + optional(pick(b.generator, b.call, b.throw)()) + b.statements(b.IntN(3))
	})
	exception := b.declare(ir.I64)
	handler := b.nested(func() string {
		b.locals = append(b.locals, exception)
		return b.statements(b.IntN(3))
	})
	return fmt.Sprintf("try {\n%s} catch (%s) {\n%s}\n", guarded, exception.name, handler)
}

// throw sometimes throws, or inside a try faults.
func (b *body) throw() string {
	switch t := b.intType(); {
	case b.inTry && b.chance(25):
		return b.introduce(t, apply(pick(b.generator, divisions...), t, b.atom(t), apply(ir.And, t, b.atom(t), literal(t, 3))))
	case b.inTry && b.chance(25):
		return b.introduce(t, fmt.Sprintf("%s[%%select(%s, mem, 0) + %d]", t, b.comparison(0), b.IntN(64)))
	}
	return fmt.Sprintf("if %s { call raise(%s); }\n", b.condition(), b.atom(ir.I64))
}
