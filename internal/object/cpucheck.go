package object

import (
	"slices"

	"github.com/cmmc/cmmc/internal/isa"
)

// cpuCheck is baseline code that ends the process, with a message, on a machine that lacks a feature.
type cpuCheck struct {
	// code gathers the machine's features in a word, and returns if that has those of the first entry
	// of the table that follows it. Otherwise it prints each entry that has a missing one, and exits.
	// An entry is a mask, a length and that much text. A mask of 0 ends the table.
	code []byte
	// constructor is a C function that runs into the code. Its symbol is getauxval.
	constructor snippet
	// start is a static program's first instructions. Its symbols are the code, and the usual start.
	start snippet
}

// featureBits says where the checks keep each feature. On amd64 that is ECX of CPUID's leaf 1, with
// LZCNT in its top bit, below EBX of leaf 7. On arm64 it is AT_HWCAP.
var featureBits = map[isa.Features]int{
	isa.FMA: 12, isa.SSE41: 19, isa.POPCNT: 23, isa.AVX: 28, isa.LZCNT: 31, isa.BMI1: 32 + 3, isa.BMI2: 32 + 8,
	isa.LSE: 8,
}

var amd64Check = cpuCheck{
	code: []byte{
		0x53, 0x52, // push %rbx; push %rdx
		0x31, 0xc0, 0x0f, 0xa2, // xor %eax, %eax; cpuid
		0x89, 0xc7, // mov %eax, %edi
		0xb8, 1, 0, 0, 0, 0x0f, 0xa2, // mov $1, %eax; cpuid
		0x89, 0xce, // mov %ecx, %esi
		0x0f, 0xba, 0xe6, 27, // bt $OSXSAVE, %esi
		0x73, 0x0b, // jnc 1f
		0x31, 0xc9, 0x0f, 0x01, 0xd0, // xor %ecx, %ecx; xgetbv
		0xf7, 0xd0, // not %eax
		0xa8, 6, // test $(SSE_STATE|AVX_STATE), %al
		0x74, 0x06, // jz 2f
		0x81, 0xe6, 0xff, 0xef, 0xff, 0xef, // 1: and $~(AVX|FMA), %esi
		0x31, 0xdb, // 2: xor %ebx, %ebx
		0x83, 0xff, 7, // cmp $7, %edi
		0x72, 0x09, // jb 3f
		0xb8, 7, 0, 0, 0, 0x31, 0xc9, 0x0f, 0xa2, // mov $7, %eax; xor %ecx, %ecx; cpuid
		0x48, 0xc1, 0xe3, 32, // 3: shl $32, %rbx
		0x4c, 0x8d, 0x04, 0x33, // lea (%rbx,%rsi), %r8
		0xb8, 1, 0, 0, 0x80, 0x0f, 0xa2, // mov $0x80000001, %eax; cpuid
		0x49, 0x0f, 0xba, 0xf0, 31, // btr $31, %r8
		0x83, 0xe1, 32, // and $LZCNT, %ecx
		0xc1, 0xe1, 26, // shl $26, %ecx
		0x49, 0x09, 0xc8, // or %rcx, %r8
		0x49, 0xf7, 0xd0, // not %r8
		0x48, 0x8d, 0x35, 0x39, 0, 0, 0, // lea table(%rip), %rsi
		0x4c, 0x85, 0x06, // test %r8, (%rsi)
		0x75, 0x03, // jnz 4f
		0x5a, 0x5b, 0xc3, // pop %rdx; pop %rbx; ret
		0x48, 0x8b, 0x06, // 4: mov (%rsi), %rax
		0x48, 0x8b, 0x56, 0x08, // mov 8(%rsi), %rdx
		0x48, 0x83, 0xc6, 0x10, // add $16, %rsi
		0x49, 0x85, 0xc0, // test %rax, %r8
		0x74, 0x0c, // jz 5f
		0xbf, 2, 0, 0, 0, // mov $2, %edi
		0xb8, 1, 0, 0, 0, 0x0f, 0x05, // mov $SYS_write, %eax; syscall
		0x48, 0x01, 0xd6, // 5: add %rdx, %rsi
		0x48, 0x83, 0x3e, 0, // cmpq $0, (%rsi)
		0x75, 0xdb, // jne 4b
		0xbf, 1, 0, 0, 0, // mov $1, %edi
		0xb8, 231, 0, 0, 0, 0x0f, 0x05, // mov $SYS_exit_group, %eax; syscall
	},
	start: snippet{
		code: []byte{
			0xe8, 0, 0, 0, 0, // call check
			0xe9, 0, 0, 0, 0, // jmp _start
		},
		relocs: []Reloc{{Offset: 1, Addend: -4, Kind: Branch32}, {Offset: 6, Addend: -4, Symbol: 1, Kind: Branch32}},
	},
}

var arm64Check = cpuCheck{
	code: words(
		0xaa2003e9, // mvn x9, x0
		0x10000221, // adr x1, table
		0xf940002a, // ldr x10, [x1]
		0xea0a013f, // tst x9, x10
		0x54000041, // b.ne 1f
		0xd65f03c0, // ret
		0xa8c1082a, // 1: ldp x10, x2, [x1], #16
		0xea0a013f, // tst x9, x10
		0x54000080, // b.eq 2f
		0xd2800040, // mov x0, #2
		0xd2800808, // mov x8, #SYS_write
		0xd4000001, // svc #0
		0x8b020021, // 2: add x1, x1, x2
		0xf940002a, // ldr x10, [x1]
		0xb5ffff0a, // cbnz x10, 1b
		0xd2800020, // mov x0, #1
		0xd2800bc8, // mov x8, #SYS_exit_group
		0xd4000001, // svc #0
	),
	constructor: snippet{
		code: words(
			0xa9bf7bfd, // stp x29, x30, [sp, #-16]!
			0xd2800200, // mov x0, #AT_HWCAP
			0x94000000, // bl getauxval
			0xa8c17bfd, // ldp x29, x30, [sp], #16
		),
		relocs: []Reloc{{Offset: 8, Kind: Call26}},
	},
	start: snippet{
		code: words(
			0xaa0003f3, // mov x19, x0
			0xf94003e1, // ldr x1, [sp]
			0x8b216fe1, // add x1, sp, x1, lsl #3
			0x91004021, // add x1, x1, #16: the environment
			0xf8408422, // 1: ldr x2, [x1], #8
			0xb5ffffe2, // cbnz x2, 1b
			0xa8c10022, // 2: ldp x2, x0, [x1], #16
			0xf100405f, // cmp x2, #AT_HWCAP
			0x54ffffc1, // b.ne 2b
			0x94000000, // bl check
			0xaa1303e0, // mov x0, x19
			0x14000000, // b _start
		),
		relocs: []Reloc{{Offset: 0x24, Kind: Call26}, {Offset: 0x2c, Symbol: 1, Kind: Jump26}},
	},
}

// appendCPUCheck appends the check of the features that o needs, and its table.
func (o *Object) appendCPUCheck(b []byte) []byte {
	entry := func(features isa.Features, text string) {
		var mask int64
		for feature := range features.All() {
			mask |= 1 << featureBits[feature]
		}
		b = append(append64(b, mask, int64(len(text))), text...)
	}
	b = append(b, machines[o.Arch].check.code...)
	entry(o.Needs, "error: "+isa.Refusal)
	for feature := range o.Needs.All() {
		entry(feature, " "+feature.String())
	}
	entry(o.Needs, "\n")
	return append64(b, 0)
}

// cpuConstructor is a C function that checks the processor. Its symbol is getauxval.
func (o *Object) cpuConstructor() snippet {
	s := machines[o.Arch].check.constructor
	s.code = o.appendCPUCheck(slices.Clone(s.code))
	return s
}

// addPreinitArray returns a word that points to a check of the processor. The dynamic linker calls
// that before the constructors of libraries, which might call the program's code.
func (o *Object) addPreinitArray() SymbolID {
	getauxval := o.addSymbol(Symbol{Name: "getauxval"})
	check := o.addSymbol(o.addSnippet("cmmc.check_cpu", o.cpuConstructor(), getauxval))
	section := &o.Sections[RelROData]
	offset := section.Append(append64(nil, 0), 8)
	section.Relocs = append(section.Relocs, Reloc{Offset: offset, Symbol: check, Kind: Abs64})
	return o.addSymbol(Symbol{Name: ".Lpreinit_array", Section: RelROData, Local: true, Offset: offset})
}

// checkCPUBefore returns an entry point that checks the processor, and goes on to start.
func (o *Object) checkCPUBefore(start SymbolID) SymbolID {
	check := o.addSymbol(o.addSnippet("cmmc.check_cpu", snippet{code: o.appendCPUCheck(nil)}))
	return o.addSymbol(o.addSnippet("cmmc.checked_start", machines[o.Arch].check.start, check, start))
}
