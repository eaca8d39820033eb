package randprog

// The parts of a program that are not random.

const (
	seedWords  = 8    // of data that the compiler cannot see into
	memorySize = 1024 // of mem, and of doubles; singles has as many elements as doubles
)

const mainSupport = `static section "data" { seeds:%s }
static section "bss" { align 16; sum: bits64; target: bits64; mem: bits8[1024]; doubles: bits8[1024]; singles: bits8[512]; }
checksum() {
bits64 i, x;
%s%s
%sreturn (bits64[sum]);
}
main() {
(bits64 x) = call checksum();
foreign "C" printf("%%lx\n", x);
return (0);
}
`

const fillMemory = `i = 0; x = bits64[seeds];
fill:
x = x * 6364136223846793005 + 1442695040888963407;
bits64[mem + i] = x;
%si = i + 8;
if i < 1024 goto fill;
`

const fillFloats = `float64[doubles + i] = %i2f64(%shra(x, 55)); float32[singles + i / 2] = %i2f32(%shra(x, 58));
`

const hashMemory = `i = 0;
hash:
x = bits64[mem + i];
%sbits64[sum] = %%rotl(bits64[sum], 7) * 33 + x;
i = i + 8;
if i < 1024 goto hash;
`

const hashFloats = `if %feq(float64[doubles + i], float64[doubles + i]) { x = x + bits64[doubles + i]; }
if %feq(float32[singles + i / 2], float32[singles + i / 2]) { x = x + %zx64(bits32[singles + i / 2]); }
`

const startElsewhere = `bits64[stack] = (stacks + 0x20000) & ~0x1ffff;
bits64[target] = %s;
call elsewhere();`

// elsewhere calls target, with the arguments in registers, on a stack of its own: the upper of two
// halves of 64 KiB.
const stackSupport = `section "bss" { stack: bits64; depth: bits64; handler: bits64; stacks: bits8[0x2000000]; }
elsewhere {
bits64 top;
bits64[depth] = bits64[depth] + 1;
top = bits64[stack] + bits64[depth] * 0x20000 - 16;
bits64[top] = back_info; bits64[top + 8] = Sp;
Sp = top;
jump (bits64[target]) [*];
}
INFO_TABLE_RET(back, 30, bits64 info, bits64 previous) {
bits64[depth] = bits64[depth] - 1;
Sp = bits64[Sp + 8];
jump (bits64[Sp]) [*];
}
`

// move_stack copies the stack to its other half, and spoils the old one.
const moveSupport = `move_stack {
bits64 p;
p = Sp;
copy:
bits64[p ^ 0x10000] = bits64[p]; bits64[p] = 0xdead0000;
p = p + 8;
if p & 0xffff != 0 goto copy;
Sp = Sp ^ 0x10000;
jump (bits64[Sp]) [];
}
`

// try calls target, and throw cuts the stack back to the innermost try, if there is one.
const cutSupport = `try {
Sp = Sp - 24;
bits64[Sp] = caught_info; bits64[Sp + 8] = bits64[handler]; bits64[Sp + 16] = bits64[depth];
bits64[handler] = Sp;
jump (bits64[target]) [*];
}
INFO_TABLE_RET(caught, 30, bits64 info, bits64 previous, bits64 stacks) {
bits64[handler] = bits64[Sp + 8]; bits64[depth] = bits64[Sp + 16];
Sp = Sp + 24;
jump (bits64[Sp]) [];
}
throw {
if bits64[handler] != 0 { Sp = bits64[handler]; }
jump (bits64[Sp]) [];
}
`

const constantTable = `section "relrodata" { table: bits64 mem + 8; bits32 0x80000001; bits16 0xfffe; bits8 0x80; bits8 7; float64 1.5; bits64[2]; bits64 -3; }
`

// constantSpan is the size of table without its first word, an address.
const constantSpan = 40

// After requestPreemption, the collector runs at each poll, until it has run at the entry of a procedure.
const requestPreemption = "bits64[BaseReg + 840] = -1;\n"

const preemptionSupport = `#define CMM_POLL_HANDLER collect
#define CMM_CHECK_HANDLER check_failed
check_failed {
float64 d1, d2, d3, d4, d5, d6;
bits64[BaseReg + 840] = 0;
if bits64[BaseReg + 168] & 64 == 0 {
bits64[registers] = R1; bits64[registers + 8] = R2; bits64[registers + 16] = R3;
bits64[registers + 24] = R4; bits64[registers + 32] = R5; bits64[registers + 40] = R6;
d1 = D1; d2 = D2; d3 = D3; d4 = D4; d5 = D5; d6 = D6;
call collect_from(Sp, bits64[BaseReg + 168]);
R1 = bits64[registers]; R2 = bits64[registers + 8]; R3 = bits64[registers + 16];
R4 = bits64[registers + 24]; R5 = bits64[registers + 32]; R6 = bits64[registers + 40];
D1 = d1; D2 = d2; D3 = d3; D4 = d4; D5 = d5; D6 = d6;
}
jump (bits64[BaseReg + 160]) [*];
}
`

// This runtime keeps everything in place when it is asked for control. It spoils all that a poll does not
// promise to keep, and its polls go on firing until the next check on entry to a procedure.
const pinningSupport = `#define CMM_POLL_HANDLER polled
#define CMM_SAVING_POLL_HANDLER saved_and_polled
#define CMM_SAVED_REGISTERS 2048
#define CMM_CHECK_HANDLER check_failed
check_failed {
bits64[BaseReg + 840] = 0;
jump (bits64[BaseReg + 160]) [*];
}
polled { jump (bits64[Sp]) []; }
saved_and_polled {
foreign "C" memset(MachSp + 64, 0xde, 512);
R1 = 1; R2 = 2; R3 = 3; R4 = 4; R5 = 5; R6 = 6; D1 = 1.0; D2 = 2.0; D3 = 3.0; D4 = 4.0; D5 = 5.0; D6 = 6.0;
jump (bits64[Sp]) [*];
}
`

const startHeap = `Hp = heap - 8; HpLim = 0; bits64[space] = heap; bits64[BaseReg + 840] = 0;
`

// An object is a forwarding address or 0, a value, and a pointer. The collector copies all that is
// live to fresh memory and spoils the old space. A root that is no object changes the checksum.
const collectorSupport = `section "data" { nil: bits64 0; bits64 5; bits64 nil; }
section "bss" { space: bits64; heap: bits8[0x2000000]; }
section "bss" { registers: bits64[6]; }
collect {
call collect_from(Sp, 0);
jump (bits64[Sp]) [];
}
#define CMMC_ALLOCATOR allocate
#define CMM_COLLECTOR exhausted
exhausted { HpLim = Hp + 96; Hp = Hp - HpAlloc; jump (bits64[Sp]) [*]; }
allocate {
bits64 bytes;
bytes = R1;
if Hp + bytes > HpLim { call collect_from(Sp, 0); HpLim = Hp + bytes + 96; }
Hp = Hp + bytes;
jump (bits64[Sp]) [];
}
collect_from(bits64 frame, bits64 arguments) {
bits64 end, size, bitmap, i, p;
end = Hp + 8;
call forward(nil + 16, end);
i = arguments & ~0xffffc0;
next_argument:
if i != 0 {
p = %ctz(i); i = i & (i - 1);
call forward(%select(p < 6, registers + p * 8, frame + (p - 24) * 8), end);
goto next_argument;
}
frame = frame + (arguments >> 8 & 0xffff) * 8;
i = bits64[depth];
next_frame:
if bits64[frame] == back_info {
frame = bits64[frame + 8]; i = i - 1;
if i != 0 goto next_frame;
goto scan;
}
p = bits64[frame];
if bits32[p - 8] == 31::bits32 {
p = p + %sx64(bits32[p - 16]); size = bits64[p]; bitmap = (p + 8) * 8;
} else {
size = bits64[p - 16] & 63; bitmap = (p - 16) * 8 + 6;
}
next_word:
frame = frame + 8;
if size == 0 goto next_frame;
if %zx64(bits8[bitmap / 8]) >> (bitmap % 8) & 1 == 0 { call forward(frame, end); }
size = size - 1; bitmap = bitmap + 1;
goto next_word;
scan:
p = end;
next_object:
if p < Hp { call forward(p + 16, end); p = p + 24; goto next_object; }
p = bits64[space];
spoil:
if p < end { bits64[p] = 0xdead0000; p = p + 8; goto spoil; }
bits64[space] = end;
return ();
}
forward(bits64 root, bits64 end) {
bits64 p;
p = bits64[root];
if p == nil || p == 0 { return (); }
if p < bits64[space] || p >= end { bits64[sum] = bits64[sum] + p + 1; return (); }
if bits64[p] == 0 {
Hp = Hp + 24;
bits64[Hp - 16] = 0; bits64[Hp - 8] = bits64[p + 8]; bits64[Hp] = bits64[p + 16];
bits64[p] = Hp - 16;
}
bits64[root] = bits64[p];
return ();
}
`
