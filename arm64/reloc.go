package arm64

import (
	"debug/elf"
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// The relocations of code. Object files keep these values.
const (
	relocPage object.RelocKind = iota + 5
	relocPageOffset
	relocGOTPage
	relocGOTOffset
	relocJump
	relocCall
	relocAccess8 // the offset in a page, of a load or a store of that many bits
	relocAccess16
	relocAccess32
	relocAccess64
	relocDescriptorPage
	relocDescriptorLoad
	relocDescriptorOffset
	relocDescriptorCall
)

// accessRelocs is indexed by the logarithm of the size.
var accessRelocs = [...]object.RelocKind{relocAccess8, relocAccess16, relocAccess32, relocAccess64}

const codeLimit = "an arm64 program has at most 128 MiB of code"

var relocations = []object.Relocation{
	object.PC32:     {Patch: object.PatchPC32},
	relocPage:       {Patch: patchPage},
	relocPageOffset: {Patch: patchPageOffset(1)},
	relocGOTPage:    {Patch: patchPage, UsesGOT: true},
	relocGOTOffset:  {Patch: patchPageOffset(8), UsesGOT: true},
	relocJump:       {Patch: patchBranch, IsBranch: true, Limit: codeLimit},
	relocCall:       {Patch: patchBranch, IsBranch: true, Limit: codeLimit},
	relocAccess8:    {Patch: patchPageOffset(1)},
	relocAccess16:   {Patch: patchPageOffset(2)},
	relocAccess32:   {Patch: patchPageOffset(4)},
	relocAccess64:   {Patch: patchPageOffset(8)},

	relocDescriptorPage:   {Patch: patchPage, UsesGOT: true, ThreadLocal: true},
	relocDescriptorLoad:   {Patch: patchPageOffset(8), UsesGOT: true, ThreadLocal: true},
	relocDescriptorOffset: {Patch: patchPageOffset(1), UsesGOT: true, ThreadLocal: true},
	relocDescriptorCall:   {Patch: object.PatchNothing, UsesGOT: true, ThreadLocal: true},
}

// locator is given as bytes, since linkers know the four instructions in its middle by theirs.
var locator = object.Locator{
	Code: wire.Append32(nil, 0xa9bf7bfd, 0x90000000, 0xf9400001, 0x91000000, 0xd63f0020, 0xd53bd041, 0x8b010000, 0xa8c17bfd, 0xd65f03c0),
	Relocs: []object.Reloc{
		{Offset: 4, Symbol: 1, Kind: relocDescriptorPage},
		{Offset: 8, Symbol: 1, Kind: relocDescriptorLoad},
		{Offset: 12, Symbol: 1, Kind: relocDescriptorOffset},
		{Offset: 16, Symbol: 1, Kind: relocDescriptorCall},
	},
	Listing: `	stp x29, x30, [sp, #-16]!
	adrp x0, :tlsdesc:%[1]s
	ldr x1, [x0, #:tlsdesc_lo12:%[1]s]
	add x0, x0, #:tlsdesc_lo12:%[1]s
	.tlsdesccall %[1]s
	blr x1
	mrs x1, tpidr_el0
	add x0, x0, x1
	ldp x29, x30, [sp], #16
	ret
`,
}

var elfMachine = object.ELF{
	Machine: elf.EM_AARCH64,
	Types: []uint32{
		object.Abs64:    uint32(elf.R_AARCH64_ABS64),
		object.PC32:     uint32(elf.R_AARCH64_PREL32),
		relocPage:       uint32(elf.R_AARCH64_ADR_PREL_PG_HI21),
		relocPageOffset: uint32(elf.R_AARCH64_ADD_ABS_LO12_NC),
		relocGOTPage:    uint32(elf.R_AARCH64_ADR_GOT_PAGE),
		relocGOTOffset:  uint32(elf.R_AARCH64_LD64_GOT_LO12_NC),
		relocJump:       uint32(elf.R_AARCH64_JUMP26),
		relocCall:       uint32(elf.R_AARCH64_CALL26),
		relocAccess8:    uint32(elf.R_AARCH64_LDST8_ABS_LO12_NC),
		relocAccess16:   uint32(elf.R_AARCH64_LDST16_ABS_LO12_NC),
		relocAccess32:   uint32(elf.R_AARCH64_LDST32_ABS_LO12_NC),
		relocAccess64:   uint32(elf.R_AARCH64_LDST64_ABS_LO12_NC),

		relocDescriptorPage:   uint32(elf.R_AARCH64_TLSDESC_ADR_PAGE21),
		relocDescriptorLoad:   uint32(elf.R_AARCH64_TLSDESC_LD64_LO12_NC),
		relocDescriptorOffset: uint32(elf.R_AARCH64_TLSDESC_ADD_LO12_NC),
		relocDescriptorCall:   uint32(elf.R_AARCH64_TLSDESC_CALL),
	},
	Relative:         uint32(elf.R_AARCH64_RELATIVE),
	GlobalData:       uint32(elf.R_AARCH64_GLOB_DAT),
	ThreadDescriptor: uint32(elf.R_AARCH64_TLSDESC),
	Offset32:         uint32(elf.R_AARCH64_ABS32),
	TypeName:         func(t uint32) string { return elf.R_AARCH64(t).String() },
}

func patchPage(field []byte, place, target int64) bool {
	pages := target>>12 - place>>12
	setBits(field, 29, 2, pages)
	setBits(field, 5, 19, pages>>2)
	return wire.FitsSigned(pages, 21)
}

// patchPageOffset is for an instruction that multiplies its offset by scale.
func patchPageOffset(scale int64) func([]byte, int64, int64) bool {
	return func(field []byte, _, target int64) bool {
		setBits(field, 10, 12, (target&0xfff)/scale)
		return true
	}
}

func patchBranch(field []byte, place, target int64) bool {
	distance := target - place
	setBits(field, 0, 26, distance>>2)
	return wire.FitsSigned(distance, 28) && distance%instSize == 0
}

// setBits replaces count bits of an instruction, from bit low up.
func setBits(instruction []byte, low, count int, value int64) {
	mask := uint32(1<<count-1) << low
	word := binary.LittleEndian.Uint32(instruction)
	binary.LittleEndian.PutUint32(instruction, word&^mask|uint32(value)<<low&mask)
}

func isCall(r *object.Reloc, _ []byte) bool { return r.Kind == relocCall }

// canRelax accepts all: code uses the GOT only as loadFromGOT does.
func canRelax(*object.Reloc, []byte) bool { return true }

func relax(r *object.Reloc, text []byte) object.RelocKind {
	if r.Kind == relocGOTPage {
		return relocPage
	}
	const registerBits = 10 // which the load and the addition share
	setBits(text[r.Offset:], registerBits, 32-registerBits, int64(instructions[addLow].flip>>registerBits))
	return relocPageOffset
}
