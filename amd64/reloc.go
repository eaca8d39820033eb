package amd64

import (
	"debug/elf"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// The relocations of code, besides object.PC32. Object files keep these values.
const (
	relocBranch = object.FirstTargetReloc + iota
	relocGOT
	relocDescriptor
	relocDescriptorCall
)

var relocations = []object.Relocation{
	object.PC32: {Patch: object.PatchPC32},
	relocBranch: {Patch: object.PatchPC32, IsBranch: true},
	relocGOT:    {Patch: object.PatchPC32, UsesGOT: true},

	relocDescriptor:     {Patch: object.PatchPC32, UsesGOT: true, ThreadLocal: true},
	relocDescriptorCall: {Patch: object.PatchNothing, UsesGOT: true, ThreadLocal: true},
}

// locator is given as bytes, since linkers know the two instructions in its middle by theirs.
var locator = object.Locator{
	Code: []byte{0x51, 0x48, 0x8d, 0x05, 0, 0, 0, 0, 0xff, 0x10, 0x64, 0x48, 0x03, 0x04, 0x25, 0, 0, 0, 0, 0x59, 0xc3},
	Relocs: []object.Reloc{
		{Offset: 4, Addend: -4, Symbol: 1, Kind: relocDescriptor},
		{Offset: 8, Symbol: 1, Kind: relocDescriptorCall},
	},
	Listing: `	pushq %%rcx
	leaq %[1]s@tlsdesc(%%rip), %%rax
	call *%[1]s@tlscall(%%rax)
	addq %%fs:0, %%rax
	popq %%rcx
	ret
`,
}

var elfMachine = object.ELF{
	Machine: elf.EM_X86_64,
	Types: []uint32{
		object.Abs64: uint32(elf.R_X86_64_64),
		object.PC32:  uint32(elf.R_X86_64_PC32),
		relocBranch:  uint32(elf.R_X86_64_PLT32),
		relocGOT:     uint32(elf.R_X86_64_GOTPCREL),

		relocDescriptor:     uint32(elf.R_X86_64_GOTPC32_TLSDESC),
		relocDescriptorCall: uint32(elf.R_X86_64_TLSDESC_CALL),
	},
	Relaxable:        uint32(elf.R_X86_64_REX_GOTPCRELX),
	Relative:         uint32(elf.R_X86_64_RELATIVE),
	GlobalData:       uint32(elf.R_X86_64_GLOB_DAT),
	ThreadDescriptor: uint32(elf.R_X86_64_TLSDESC),
	Offset32:         uint32(elf.R_X86_64_32),
	TypeName:         func(t uint32) string { return elf.R_X86_64(t).String() },
	Properties:       properties,
}

// The bytes that come before the ModRM byte of a load, and of the lea that can replace it.
const (
	rexWide    = 0x48 // with any of the low three bits
	loadOpcode = 0x8b
	leaOpcode  = 0x8d
)

func isCall(r *object.Reloc, text []byte) bool {
	return r.Kind == relocBranch && r.Offset > 0 && text[r.Offset-1] == callOpcode
}

func canRelax(r *object.Reloc, text []byte) bool {
	return r.Addend == -4 && r.Offset >= 3 && text[r.Offset-2] == loadOpcode && text[r.Offset-3]&^7 == rexWide
}

func relax(r *object.Reloc, text []byte) object.RelocKind {
	text[r.Offset-2] = leaOpcode
	return object.PC32
}

// properties follows the x86-64 psABI's section "Program Property". It gives the level as one that is
// used and not as one that is needed, since the dynamic linker's own refusal would come before ours,
// and names no feature.
func properties(o *object.Object) (b []byte) {
	const (
		featuresAnd = 0xc0000002
		levelsUsed  = 0xc0010002
		shadowStack = 2
		baseline    = 1
		v2          = 2
		v3          = 4
	)
	levels := uint32(baseline)
	if o.Needs&isa.X86V2 != 0 {
		levels |= v2
	}
	if o.Needs&^isa.X86V2 != 0 {
		levels |= v3
	}
	if o.ShadowStack {
		b = wire.Append32(b, featuresAnd, 4, shadowStack, 0)
	}
	return wire.Append32(b, levelsUsed, 4, levels, 0)
}
