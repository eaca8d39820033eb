package object

// startup holds the code that a C toolchain would take from its own object files.
type startup struct {
	// dynamic has libc call the entry point. Its symbols are that and __libc_start_main.
	dynamic snippet
	// static relocates the image, protects RelROData, calls the entry point and exits. Its symbols
	// are the entry point and the plan.
	static snippet
}

// planWords is the length of the plan that the static start-up code follows: the image offsets of
// the plan itself, of the relocations' start and end, and of the pages to protect, then their size.
const planWords = 5

var amd64Startup = startup{
	dynamic: snippet{
		code: []byte{
			0x31, 0xed, // xor %ebp, %ebp
			0x49, 0x89, 0xd1, // mov %rdx, %r9
			0x5e,             // pop %rsi
			0x48, 0x89, 0xe2, // mov %rsp, %rdx
			0x48, 0x83, 0xe4, 0xf0, // and $-16, %rsp
			0x50, 0x54, // push %rax; push %rsp
			0x45, 0x31, 0xc0, // xor %r8d, %r8d
			0x31, 0xc9, // xor %ecx, %ecx
			0x48, 0x8d, 0x3d, 0, 0, 0, 0, // lea entry(%rip), %rdi
			0xe8, 0, 0, 0, 0, // call __libc_start_main
			0xf4, // hlt
		},
		relocs: []Reloc{{Offset: 0x17, Addend: -4, Kind: PC32}, {Offset: 0x1c, Addend: -4, Symbol: 1, Kind: Branch32}},
	},
	static: snippet{
		code: []byte{
			0x48, 0x8d, 0x1d, 0, 0, 0, 0, // lea plan(%rip), %rbx
			0x48, 0x89, 0xd8, // mov %rbx, %rax
			0x48, 0x2b, 0x03, // sub (%rbx), %rax
			0x48, 0x8b, 0x73, 0x08, // mov 8(%rbx), %rsi
			0x48, 0x3b, 0x73, 0x10, // 1: cmp 16(%rbx), %rsi
			0x74, 0x16, // je 2f
			0x48, 0x8b, 0x54, 0x30, 0x10, // mov 16(%rax,%rsi), %rdx
			0x48, 0x01, 0xc2, // add %rax, %rdx
			0x48, 0x8b, 0x3c, 0x30, // mov (%rax,%rsi), %rdi
			0x48, 0x89, 0x14, 0x38, // mov %rdx, (%rax,%rdi)
			0x48, 0x83, 0xc6, 0x18, // add $24, %rsi
			0xeb, 0xe4, // jmp 1b
			0x48, 0x8b, 0x7b, 0x18, // 2: mov 24(%rbx), %rdi
			0x48, 0x01, 0xc7, // add %rax, %rdi
			0x48, 0x8b, 0x73, 0x20, // mov 32(%rbx), %rsi
			0xba, 1, 0, 0, 0, // mov $PROT_READ, %edx
			0xb8, 10, 0, 0, 0, // mov $SYS_mprotect, %eax
			0x0f, 0x05, // syscall
			0x8b, 0x3c, 0x24, // mov (%rsp), %edi
			0x48, 0x8d, 0x74, 0x24, 0x08, // lea 8(%rsp), %rsi
			0xe8, 0, 0, 0, 0, // call entry
			0x89, 0xc7, // mov %eax, %edi
			0xb8, 231, 0, 0, 0, // mov $SYS_exit_group, %eax
			0x0f, 0x05, // syscall
		},
		relocs: []Reloc{{Offset: 0x03, Addend: -4, Symbol: 1, Kind: PC32}, {Offset: 0x4d, Addend: -4, Kind: Branch32}},
	},
}

var arm64Startup = startup{
	dynamic: snippet{
		code: words(
			0xd280001d, // mov x29, #0
			0xd280001e, // mov x30, #0
			0xaa0003e5, // mov x5, x0
			0xf94003e1, // ldr x1, [sp]
			0x910023e2, // add x2, sp, #8
			0x910003e6, // mov x6, sp
			0x90000000, // adrp x0, entry
			0x91000000, // add x0, x0, :lo12:entry
			0xd2800003, // mov x3, #0
			0xd2800004, // mov x4, #0
			0x94000000, // bl __libc_start_main
			0xd4200000, // brk #0
		),
		relocs: []Reloc{{Offset: 0x18, Kind: Page21}, {Offset: 0x1c, Kind: PageOffset12}, {Offset: 0x28, Symbol: 1, Kind: Call26}},
	},
	static: snippet{
		code: words(
			0x90000009, // adrp x9, plan
			0x91000129, // add x9, x9, :lo12:plan
			0xa9402d2a, // ldp x10, x11, [x9]
			0xcb0a012a, // sub x10, x9, x10
			0xf940092c, // ldr x12, [x9, #16]
			0xeb0c017f, // 1: cmp x11, x12
			0x54000100, // b.eq 2f
			0x8b0b014d, // add x13, x10, x11
			0xf94001ae, // ldr x14, [x13]
			0xf94009af, // ldr x15, [x13, #16]
			0x8b0a01ef, // add x15, x15, x10
			0xf82e694f, // str x15, [x10, x14]
			0x9100616b, // add x11, x11, #24
			0x17fffff8, // b 1b
			0xa9418520, // 2: ldp x0, x1, [x9, #24]
			0x8b0a0000, // add x0, x0, x10
			0xd2800022, // mov x2, #PROT_READ
			0xd2801c48, // mov x8, #SYS_mprotect
			0xd4000001, // svc #0
			0xf94003e0, // ldr x0, [sp]
			0x910023e1, // add x1, sp, #8
			0x94000000, // bl entry
			0xd2800bc8, // mov x8, #SYS_exit_group
			0xd4000001, // svc #0
		),
		relocs: []Reloc{{Symbol: 1, Kind: Page21}, {Offset: 4, Symbol: 1, Kind: PageOffset12}, {Offset: 0x54, Kind: Call26}},
	},
}

// addSnippet appends s to the code, and returns a local symbol for it that is not yet in o.
func (o *Object) addSnippet(name string, s snippet, symbols ...SymbolID) Symbol {
	text := &o.Sections[Text]
	start := text.Append(s.code, 16)
	for _, r := range s.relocs {
		r.Offset += start
		r.Symbol = symbols[r.Symbol]
		text.Relocs = append(text.Relocs, r)
	}
	return Symbol{Name: name, Section: Text, Local: true, Code: true, Offset: start, Size: int64(len(s.code))}
}

func (o *Object) addSymbol(s Symbol) SymbolID {
	o.Symbols = append(o.Symbols, s)
	return SymbolID(len(o.Symbols) - 1)
}

// needsC reports whether o uses a symbol that only a library can supply.
func (o *Object) needsC() bool {
	for id := Text; id < NumSections; id++ {
		for _, r := range o.Sections[id].Relocs {
			if s := &o.Symbols[r.Symbol]; s.Section == Undefined && !s.Weak {
				return true
			}
		}
	}
	return false
}
