package object

import "debug/elf"

// machine is what ELF, DWARF and the dynamic linker need to know about a target.
type machine struct {
	elf         elf.Machine
	triple      string
	interpreter string
	pageSize    int64 // the largest that a kernel may use
	relocs      [numRelocKinds]uint32
	// The types of dynamic relocation: the image's address, and a symbol's in the GOT.
	relative, globalData uint32
	// stub jumps to the address in a slot of the GOT, for which its relocations ask.
	stub    snippet
	startup *startup
	check   *cpuCheck

	// The DWARF numbers of Sp, of the C stack pointer and of the return address.
	sp, cStack, returnAddress byte
	// cStackBias is how far Cmm code keeps the C stack pointer below a multiple of 16. It adds that
	// for the length of a C call.
	cStackBias int64
	offset32   uint32 // the relocation for an offset into a DWARF section
}

// snippet is a few instructions that the linker supplies. The Symbol of each relocation indexes
// the symbols that its user gives.
type snippet struct {
	code   []byte
	relocs []Reloc
}

var machines = map[Arch]*machine{
	AMD64: {
		elf: elf.EM_X86_64, triple: "x86_64-linux-gnu", interpreter: "/lib64/ld-linux-x86-64.so.2", pageSize: 4 << 10,
		relocs: [numRelocKinds]uint32{
			Abs64: uint32(elf.R_X86_64_64), PC32: uint32(elf.R_X86_64_PC32),
			Branch32: uint32(elf.R_X86_64_PLT32), GOT32: uint32(elf.R_X86_64_GOTPCREL),
		},
		relative: uint32(elf.R_X86_64_RELATIVE), globalData: uint32(elf.R_X86_64_GLOB_DAT),
		stub: snippet{
			code:   []byte{0xff, 0x25, 0, 0, 0, 0, 0xcc, 0xcc}, // jmp *slot(%rip)
			relocs: []Reloc{{Offset: 2, Addend: -4, Kind: GOT32}},
		},
		startup: &amd64Startup, check: &amd64Check,
		sp: 6, cStack: 7, returnAddress: 16, cStackBias: 8, offset32: uint32(elf.R_X86_64_32),
	},
	ARM64: {
		elf: elf.EM_AARCH64, triple: "aarch64-linux-gnu", interpreter: "/lib/ld-linux-aarch64.so.1", pageSize: 64 << 10,
		relocs: [numRelocKinds]uint32{
			Abs64: uint32(elf.R_AARCH64_ABS64), PC32: uint32(elf.R_AARCH64_PREL32),
			Page21: uint32(elf.R_AARCH64_ADR_PREL_PG_HI21), PageOffset12: uint32(elf.R_AARCH64_ADD_ABS_LO12_NC),
			GOTPage21: uint32(elf.R_AARCH64_ADR_GOT_PAGE), GOTOffset12: uint32(elf.R_AARCH64_LD64_GOT_LO12_NC),
			Jump26: uint32(elf.R_AARCH64_JUMP26), Call26: uint32(elf.R_AARCH64_CALL26),
			AccessOffset12: uint32(elf.R_AARCH64_LDST8_ABS_LO12_NC), AccessOffset12 + 1: uint32(elf.R_AARCH64_LDST16_ABS_LO12_NC),
			AccessOffset12 + 2: uint32(elf.R_AARCH64_LDST32_ABS_LO12_NC), AccessOffset12 + 3: uint32(elf.R_AARCH64_LDST64_ABS_LO12_NC),
		},
		relative: uint32(elf.R_AARCH64_RELATIVE), globalData: uint32(elf.R_AARCH64_GLOB_DAT),
		stub: snippet{
			code: words(
				0x90000010, // adrp x16, slot
				0xf9400210, // ldr x16, [x16, :lo12:slot]
				0xd61f0200, // br x16
			),
			relocs: []Reloc{{Kind: GOTPage21}, {Offset: 4, Kind: GOTOffset12}},
		},
		startup: &arm64Startup, check: &arm64Check,
		sp: 20, cStack: 31, returnAddress: 30, offset32: uint32(elf.R_AARCH64_ABS32),
	},
}

func words(instructions ...uint32) []byte { return append32(nil, instructions...) }
