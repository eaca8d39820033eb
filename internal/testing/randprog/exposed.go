package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// These statements let a program see its own frames and roots, so that it could tell if inlining or
// the reuse of slots had changed them.

// nonlocalJump runs a block, and then goes back by longjmp to the locals that it had before.
func (b *body) nonlocalJump() string {
	if b.has(stackMoves) || b.style != ir.HighLevel {
		return ""
	}
	b.selfCalls = maxSelfCalls // another activation would take the buffer
	b.cost += b.weight * cCallCost
	buffer, thrower, again := b.generator.name("buffer"), b.generator.name("thrower"), b.declare(ir.I32).name
	longjmp := fmt.Sprintf("foreign \"C\" _longjmp(%s, 1::bits32) never returns;\n", buffer)
	b.addDefinitions("section \"bss\" { %s: bits64[64]; }\n%s() {\n%s}\n", buffer, thrower, longjmp)
	setup, target := "", "_setjmp"
	if b.chance(20) {
		target = b.declare(ir.I64).name
		setup, target = target+" = _setjmp;\n", "("+target+")"
	}
	return fmt.Sprintf("%s(%s) = foreign \"C\" %s(%s);\nif %[2]s == 0 {\n%[5]s%s}\n",
		setup, again, target, buffer, b.block(), pick(b.generator, longjmp, "call "+thrower+"();\n"))
}

// markedFrame calls a small procedure whose marked frame is popped by its callee.
func (b *body) markedFrame() string {
	marked, pop := b.generator.name("marked"), b.generator.name("pop")
	b.addDefinitions("%s(bits64 x) { Sp = Sp + 8 + (bits64[bits64[Sp] - 16] & 63) * 8; return (x + 1); }\n", pop)
	b.addDefinitions("%s(bits64 x) { %s(bits64 y) = call %s(x) with (1); return (x * y); }\n",
		marked, pick(b.generator, "", "if x & 1 == 0 { return (x); } "), pop)
	argument := b.atom(ir.I64)
	return b.receivers([]ir.Type{ir.I64}) + "call " + marked + "(" + argument + ");\n"
}

// keptSupport is for the object @ of a keptObject. @_is_root looks for it in its caller's frame, as a
// collector that frees pinned objects would.
const keptSupport = `section "data" { @: bits64 @; bits64 @_keep; float64 4.0; }
@_is_root() {
bits64 frame, p, size, bitmap;
frame = Sp; p = bits64[frame];
size = bits64[p - 16] & 63; bitmap = (p - 16) * 8 + 6;
if bits32[p - 8] == 31::bits32 { p = p + %sx64(bits32[p - 16]); size = bits64[p]; bitmap = (p + 8) * 8; }
next:
if size == 0 { return (0); }
frame = frame + 8;
if %zx64(bits8[bitmap / 8]) >> (bitmap % 8) & 1 == 0 && bits64[frame] == @ { return (1); }
size = size - 1; bitmap = bitmap + 1;
goto next;
}
@_keep(gcptr p) { return (); }
@_take(bits64 x) { return (); }
@_head(gcptr p, bits64 n) { if n != 9 { return (); } call @_head(p, n - 1); call @_head(p, n - 2); return (); }
@_loop(gcptr p, bits64 n, bits64 found) {
if n == 0 { return (found); }
(found) = call @_is_root();
jump @_loop(p, n - 1, found);
}
@_give(gcptr p) { (bits64 found) = call @_is_root(); return (found, p); }
@_hold() {
gcptr p, q; bits64 found; float64 unused;
(p) = prim %load_relaxed64(@);
`

// keptObject calls a procedure that has no use for an object but to keep it alive across a call.
func (b *body) keptObject() string {
	const search = "(found) = call @_is_root();\n"
	use := pick(b.generator,
		"prim %touch(p);", "prim %touch(p + 8);", "call @_keep(p);", "call @_take(bits64[p + 16]);", "call @_head(p, 1);",
		"call (bits64[@ + 8])(p);", "q = gcptr[p]; call @_keep(q);", "if found == 5 { p = gcptr[@]; } call @_keep(p);",
		`(unused) = foreign "C" fabs(float64[p + 16]);`, `foreign "C" memcmp(p, @, 8);`)
	use = pick(b.generator, search+use, search+use, search+use, "(found) = call @_loop(p, 2, 0);", "(found, q) = call @_give(p);")
	object := b.generator.name("pinned")
	b.addDefinitions("%s", strings.ReplaceAll(keptSupport+use+"\nreturn (found);\n}\n", "@", object))
	b.cost += b.weight * cCallCost
	return b.receivers([]ir.Type{ir.I64}) + "call " + object + "_hold();\n"
}
