package arm64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// Linux is AArch64 under Linux, with ELF files.
var Linux = &object.Platform{Arch: arch, OS: linux, ELF: elfMachine}

var arch = object.Arch{
	Name:        "arm64",
	Macros:      []string{"__aarch64__", "aarch64_HOST_ARCH"},
	Relocations: relocations, IsCall: isCall, CanRelax: canRelax, Relax: relax, Locator: locator,
	Stub: snippet((*backend).stub), Forwarder: snippet((*backend).forwarder), Thunk: snippet((*backend).thunk),
	DWARF: object.DWARFRegisters{Sp: byte(registers.Sp), CStack: byte(sp), ReturnAddress: byte(link), Number: dwarfNumber},
}

func dwarfNumber(register int) byte {
	const firstVector = 64
	if register >= int(v0) {
		return byte(register - int(v0) + firstVector)
	}
	return byte(register)
}

// snippet is baseline code for the linker.
func snippet(write func(*backend)) func() object.Snippet {
	return code.Snippet(func(buf *code.Buffer) *backend { return &backend{encoder: encoder{buf: buf}} }, write)
}

func (b *backend) stub() {
	const symbol = 1
	b.loadFromGOT(addressTemp, symbol)
	b.put(inst{op: br, size: 8, n: addressTemp})
}

func (b *backend) forwarder() {
	function := b.buf.NewLabel()
	b.pushFrameRecord()
	b.loadLiteral(addressTemp, function)
	b.put(inst{op: blr, size: 8, n: addressTemp})
	b.popFrameRecord()
	b.Return()
	b.buf.Align(8, 8)
	b.buf.Bind(function)
}

func (b *backend) thunk() {
	words := b.buf.NewLabel()
	b.LabelAddress(addressTemp, words)
	b.Jump(mach.Destination{Address: mach.At(addressTemp, 0), Indirect: true})
	b.buf.Align(16, 16)
	b.buf.Bind(words)
}

func (b *backend) pushFrameRecord() {
	b.put(inst{op: stpBefore, size: 8, d: frame, a: link, n: sp, imm: -16})
}

func (b *backend) popFrameRecord() {
	b.put(inst{op: ldpAfter, size: 8, d: frame, a: link, n: sp, imm: 16})
}

func toSymbol(s ir.SymbolID) mach.Destination {
	return mach.Destination{Address: mach.Address{Symbol: s}}
}
