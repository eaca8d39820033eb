package amd64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// Linux is x86-64 under Linux, with ELF files.
var Linux = &object.Platform{Arch: arch, OS: linux, ELF: elfMachine}

var arch = object.Arch{
	Name:        "amd64",
	Macros:      []string{"__x86_64__", "x86_64_HOST_ARCH", "__SSE__", "__SSE2__"},
	Relocations: relocations, IsCall: isCall, CanRelax: canRelax, Relax: relax, Locator: locator,
	Stub: snippet((*backend).stub), Forwarder: snippet((*backend).forwarder), Thunk: snippet((*backend).thunk),
	DWARF:      object.DWARFRegisters{Sp: dwarfNumber(int(rbp)), CStack: dwarfNumber(int(rsp)), ReturnAddress: 16, Number: dwarfNumber},
	CStackBias: 8,
}

func dwarfNumber(register int) byte {
	const firstVector = 17
	if register >= int(xmm0) {
		return byte(register - int(xmm0) + firstVector)
	}
	if register < int(r8) {
		return [...]byte{rax: 0, rdx: 1, rcx: 2, rbx: 3, rsi: 4, rdi: 5, rbp: 6, rsp: 7}[register]
	}
	return byte(register)
}

// snippet is baseline code for the linker.
func snippet(write func(*backend)) func() object.Snippet {
	return code.Snippet(func(buf *code.Buffer) *backend { return &backend{encoder: encoder{buf: buf}} }, write)
}

func (b *backend) stub() {
	const symbol = 1
	b.op1(jmp, 8, b.at(mach.Address{Base: gotBase, Index: none, Symbol: symbol}))
	b.Trap() // which makes 8 bytes
}

func (b *backend) forwarder() {
	function := b.buf.NewLabel()
	b.op1(push, 8, rax) // which aligns the stack
	b.op1(call, 8, b.at(mach.At(labelBase, int32(function))))
	b.op1(pop, 8, rcx)
	b.Return()
	b.buf.Align(8, 8)
	b.buf.Bind(function)
}

func (b *backend) thunk() {
	words := b.buf.NewLabel()
	b.LabelAddress(r10, words)
	b.Jump(mach.Destination{Address: mach.At(r10, 0), Indirect: true})
	b.buf.Align(16, 16)
	b.buf.Bind(words)
}

func atSymbol(s ir.SymbolID) mach.Address { return mach.Address{Base: none, Index: none, Symbol: s} }

func toSymbol(s ir.SymbolID) mach.Destination { return mach.Destination{Address: atSymbol(s)} }
