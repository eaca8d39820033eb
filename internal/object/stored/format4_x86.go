package stored

import (
	"bytes"
	"slices"

	"github.com/cmmc/cmmc/internal/isa"
)

// x86Decoder measures an instruction of format 4. See format4.go.
type x86Decoder struct {
	decoded
	bytes  [32]byte // from its start, and then zeros
	before []byte   // the code up to it
	rex    byte
	prefix byte // 0x66, 0xf2 or 0xf3
}

func decodeAMD64(code []byte, at int64) decoded {
	const mostPrefixes = 8
	d := x86Decoder{before: code[:at]}
	copy(d.bytes[:], code[at:])
	op := d.next()
	for ; d.size < mostPrefixes && slices.Contains([]byte{0x66, 0xf2, 0xf3, 0xf0, 0x2e}, op); op = d.next() {
		d.prefix = op
	}
	if op&0xf0 == 0x40 {
		d.rex, op = op, d.next()
	}
	switch op {
	case 0x0f:
		d.twoByte(d.next())
	case 0xc4, 0xc5:
		d.vex(op)
	default:
		d.oneByte(op)
	}
	return d.decoded
}

func (d *x86Decoder) next() byte {
	d.size++
	return d.bytes[d.size-1]
}

// operands passes over the ModRM byte, which it returns, and over the address.
func (d *x86Decoder) operands() byte {
	modRM := d.next()
	mod, base := modRM>>6, modRM&7
	if mod != 3 && base == 4 {
		base = d.next() & 7
	}
	switch {
	case mod == 1:
		d.size++
	case mod == 2, mod == 0 && base == 5:
		d.size += 4
	}
	return modRM
}

// label gives the instruction a role, and the label that its last four bytes name.
func (d *x86Decoder) label(role instructionRole) {
	d.role, d.distance = role, d.size+int64(int32(le.Uint32(d.bytes[d.size-4:])))
}

func (d *x86Decoder) shortLabel(role instructionRole) {
	offset := int8(d.next())
	d.role, d.distance = role, d.size+int64(offset)
}

func (d *x86Decoder) oneByte(op byte) {
	const wide, ripRelative = 8, 5
	immediate := int64(4)
	if d.prefix == 0x66 {
		immediate = 2
	}
	switch {
	case op == 0x8d: // lea
		if d.operands()&0xc7 == ripRelative {
			d.label(takesAddress)
		}
	case op < 0x40 && op&7 < 4, op == 0x63, 0x84 <= op && op <= 0x8f, op&0xfc == 0xd0:
		d.operands()
	case op == 0x6b, op == 0x80, op == 0x83, op == 0xc0, op == 0xc1, op == 0xc6:
		d.operands()
		d.size++
	case op == 0x69, op == 0x81, op == 0xc7:
		d.operands()
		d.size += immediate
	case op < 0x40 && op&7 == 4, op == 0xa8, op&0xf8 == 0xb0:
		d.size++
	case op&0xf8 == 0xb8 && d.rex&wide != 0:
		d.size += 8
	case op < 0x40 && op&7 == 5, op == 0xa9, op&0xf8 == 0xb8, op == 0xe8:
		d.size += immediate
	case op == 0xf6, op == 0xf7:
		if op == 0xf6 {
			immediate = 1
		}
		if d.operands()&0x38 == 0 { // test
			d.size += immediate
		}
	case op&0xf0 == 0x70:
		d.shortLabel(branches)
	case op == 0xeb:
		d.shortLabel(jumps)
	case op == 0xe9:
		d.size += 4
		d.label(jumps)
	case op == 0xff:
		d.indirect(d.operands())
	case op == 0xc3:
		d.role = leaves
	}
}

func (d *x86Decoder) indirect(modRM byte) {
	const jmp, jmpToRegister, movslq, add = 0x20, 0xe0, 0x63, 0x01
	// The load of a table's entry has four bytes, or five with a displacement, and the addition three.
	n := len(d.before)
	followsLoad := n >= 7 && d.before[n-2]&^2 == add && (d.before[n-6] == movslq || d.before[n-7] == movslq)
	switch {
	case modRM&0xf8 == jmpToRegister && followsLoad:
		d.role = jumpsByTable
	case modRM&0x38 == jmp:
		d.role = leaves
	}
}

func (d *x86Decoder) twoByte(op byte) {
	switch {
	case op == 0x05, op&0xf8 == 0xc8: // syscall, bswap
	case op == 0x0b: // ud2
		d.role = leaves
	case op&0xf0 == 0x80:
		d.size += 4
		d.label(branches)
	case op == 0x38, op == 0x3a:
		d.needs = isa.SSE41
		d.next()
		d.operands()
		if op == 0x3a {
			d.size++
		}
	case op&0xfc == 0x70, op == 0xba, op == 0xc2, op == 0xc6:
		d.operands()
		d.size++
	case d.prefix == 0xf3:
		d.bitCount(op, d.operands())
	default:
		d.operands()
	}
}

func (d *x86Decoder) bitCount(op, modRM byte) {
	switch op {
	case 0xb8:
		d.needs = isa.POPCNT
	case 0xbd:
		d.needs = isa.LZCNT
	case 0xbc:
		// Baseline code has tzcnt too, after a move of its result for 0, since it may run as bsf.
		move := []byte{0xb8 | modRM>>3&7, 32 << (d.rex >> 3 & 1), 0, 0, 0}
		if !bytes.HasSuffix(d.before, move) {
			d.needs = isa.BMI1
		}
	}
}

func (d *x86Decoder) vex(prefix byte) {
	opcodeMap := byte(1)
	if prefix == 0xc4 {
		opcodeMap = d.next() & 31
	}
	d.next()
	op := d.next()
	d.operands()
	switch {
	case opcodeMap == 1:
		d.needs = isa.AVX
	case opcodeMap == 3: // rorx
		d.needs = isa.BMI2
		d.size++
	case op == 0xf2, op == 0xf3: // andn, blsr
		d.needs = isa.BMI1
	case op >= 0xf5: // pdep, pext, mulx and the shifts
		d.needs = isa.BMI2
	default:
		d.needs = isa.AVX | isa.FMA
	}
}
