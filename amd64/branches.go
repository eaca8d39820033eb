package amd64

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

const (
	refJump   = code.FirstTargetRef + iota
	refBranch // Arg is the condition
)

// The opcodes of direct transfers, whose sizes golang-asm cannot be left to choose.
const (
	shortBranchOpcode = 0x70
	nearBranchOpcode  = 0x80 // after 0x0f
	callOpcode        = 0xe8
	nearJumpOpcode    = 0xe9
	shortJumpOpcode   = 0xeb

	shortSize = 2
)

func (*backend) RefSize(r code.Ref, distance int) int {
	switch {
	case fits8(int64(distance - shortSize)):
		return shortSize
	case r.Kind == refJump:
		return 5
	}
	return 6
}

func (*backend) AppendRef(dst []byte, r code.Ref, size, distance int) []byte {
	distance -= size
	switch {
	case size == shortSize && r.Kind == refJump:
		return append(dst, shortJumpOpcode, byte(distance))
	case size == shortSize:
		return append(dst, shortBranchOpcode+byte(r.Arg), byte(distance))
	case r.Kind == refJump:
		dst = append(dst, nearJumpOpcode)
	default:
		dst = append(dst, 0x0f, nearBranchOpcode+byte(r.Arg))
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(distance))
}

// nops are the forms that Intel's manual recommends, by length, and the last with more prefixes.
var nops = [...]string{
	1:  "\x90",
	2:  "\x66\x90",
	3:  "\x0f\x1f\x00",
	4:  "\x0f\x1f\x40\x00",
	5:  "\x0f\x1f\x44\x00\x00",
	6:  "\x66\x0f\x1f\x44\x00\x00",
	7:  "\x0f\x1f\x80\x00\x00\x00\x00",
	8:  "\x0f\x1f\x84\x00\x00\x00\x00\x00",
	9:  "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
	10: "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
	11: "\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
}

func (*backend) AppendPadding(dst []byte, size int) []byte {
	for size > 0 {
		n := min(size, len(nops)-1)
		dst, size = append(dst, nops[n]...), size-n
	}
	return dst
}

func (b *backend) Goto(l code.Label) { b.buf.Ref(code.Ref{Kind: refJump, Label: l}) }

func (b *backend) branchIf(c condition, to code.Label) {
	switch c {
	case floatEqual:
		unordered := b.buf.NewLabel()
		b.branchIf(parity, unordered)
		b.branchIf(equal, to)
		b.buf.Bind(unordered)
	case floatNotEqual:
		b.branchIf(notEqual, to)
		b.branchIf(parity, to)
	default:
		b.buf.Ref(code.Ref{Kind: refBranch, Label: to, Arg: uint32(c)})
	}
}

// slowPathIf runs code that lies after the procedure if c holds, and comes back to the label it
// returns, which the caller binds.
func (b *backend) slowPathIf(c condition, slow func(back code.Label)) code.Label {
	start, back := b.buf.NewLabel(), b.buf.NewLabel()
	b.branchIf(c, start)
	b.buf.Later(func() {
		b.buf.Bind(start)
		slow(back)
		b.Goto(back)
	})
	return back
}

func (b *backend) Branch(in *mach.Placed, when bool, to code.Label) {
	if form(in.Op.Form()) == formBranch {
		b.begin(in)
		b.compare(in, 0)
	}
	c := condition(in.Cond)
	if !when {
		c = c.negated()
	}
	b.branchIf(c, to)
	b.flags = flagState{}
}

func (b *backend) BranchConst(op ir.Op, r abi.Reg, bits uint64, scratch abi.Reg, to code.Label) {
	switch {
	case bits == 0:
		b.op2(test, 8, r, r)
	case fits32(int64(bits)):
		b.op2(cmp, 8, r, b.imm(int64(bits)))
	default:
		b.Const(scratch, ir.I64, bits)
		b.op2(cmp, 8, r, scratch)
	}
	b.branchIf(conditionOf[op], to)
}

func (b *backend) BranchMemory(op ir.Op, r abi.Reg, limit mach.Address, to code.Label) {
	b.op2(cmp, 8, r, b.at(limit))
	b.branchIf(conditionOf[op], to)
}

func (b *backend) BranchBit(mask uint64, index, scratch abi.Reg, to code.Label) {
	b.Const(scratch, ir.I64, mask)
	b.op2(bt, 8, scratch, index)
	b.branchIf(below, to)
}

func (b *backend) JumpTable(index, scratch1, scratch2 abi.Reg, table code.Label) {
	b.LabelAddress(scratch2, table)
	b.op2(movsl, 8, scratch1, b.at(mach.Address{Base: scratch2, Index: index, Scale: 4}))
	b.op2(add, 8, scratch1, scratch2)
	b.op1(jmp, 8, scratch1)
}

func (b *backend) Jump(to mach.Destination) { b.transfer(jmp, nearJumpOpcode, to) }
func (b *backend) Call(to mach.Destination) { b.transfer(call, callOpcode, to) }
func (b *backend) Return()                  { b.op0(ret) }
func (b *backend) Syscall()                 { b.op0(syscall) }
func (b *backend) Trap()                    { b.op0(ud2) }

func (b *backend) SaveReturn(to mach.Address)      { b.op1(pop, 8, b.at(to)) }
func (b *backend) RestoreReturn(from mach.Address) { b.op1(push, 8, b.at(from)) }

func (b *backend) transfer(m mnemonic, directOpcode byte, to mach.Destination) {
	switch buf := b.buf; {
	case to.Indirect:
		b.op1(m, 8, b.at(to.Address))
	case to.Symbol == 0:
		b.op1(m, 8, to.Base)
	default:
		buf.Bytes = append(buf.Bytes, directOpcode, 0, 0, 0, 0)
		buf.Reloc(len(buf.Bytes)-4, relocBranch, to.Symbol, int64(to.Disp)-4)
		if buf.Recording {
			buf.Record(&directTransfer{m, to.Symbol, to.Disp, buf.Indirect[to.Symbol]})
		}
	}
}
