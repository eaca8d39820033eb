package object

import (
	"encoding/binary"
	"fmt"
)

var le = binary.LittleEndian

func (k RelocKind) isBranch() bool { return k == Branch32 || k == Jump26 || k == Call26 }

// isCall reports whether r belongs to the machine's call instruction.
func (r *Reloc) isCall(code []byte) bool {
	return r.Kind == Call26 || r.Kind == Branch32 && r.Offset > 0 && code[r.Offset-1] == amd64Call
}

func (k RelocKind) usesGOT() bool { return k == GOT32 || k == GOTPage21 || k == GOTOffset12 }

// width is the number of bytes that k patches.
func (k RelocKind) width() int64 {
	if k == Abs64 {
		return 8
	}
	return 4
}

// patch writes target into field, whose own address is place. It reports whether target is in reach.
func (k RelocKind) patch(field []byte, place, target int64) bool {
	distance := target - place
	switch k {
	case Abs64:
		le.PutUint64(field, uint64(target))
	case PC32, Branch32, GOT32:
		le.PutUint32(field, uint32(distance))
		return fitsSigned(distance, 32)
	case Page21, GOTPage21:
		pages := target>>12 - place>>12
		setBits(field, 29, 2, pages)
		setBits(field, 5, 19, pages>>2)
		return fitsSigned(pages, 21)
	case PageOffset12:
		setBits(field, 10, 12, target)
	case AccessOffset12, AccessOffset12 + 1, AccessOffset12 + 2, AccessOffset12 + 3:
		setBits(field, 10, 12, target&0xfff>>(k-AccessOffset12))
	case GOTOffset12:
		setBits(field, 10, 12, target&0xfff>>3)
	case Jump26, Call26:
		setBits(field, 0, 26, distance>>2)
		return fitsSigned(distance, 28) && distance%4 == 0
	}
	return true
}

func fitsSigned(n int64, bits int) bool { return n>>(bits-1) == n>>63 }

func setBits(instruction []byte, low, count int, value int64) {
	mask := uint32(1<<count-1) << low
	le.PutUint32(instruction, le.Uint32(instruction)&^mask|uint32(value)<<low&mask)
}

const (
	amd64Call = 0xe8
	amd64Load = 0x8b
	amd64Lea  = 0x8d
	arm64Add  = 0x91000000
)

// loadsAddress reports whether r belongs to a plain load from the GOT, which can compute the
// address instead when the symbol is near.
func (r *Reloc) loadsAddress(code []byte) bool {
	if r.Kind == GOT32 {
		return r.Addend == -4 && r.Offset >= 3 && code[r.Offset-2] == amd64Load && code[r.Offset-3]&0xf8 == 0x48
	}
	return r.Kind.usesGOT()
}

// relax rewrites the load that r belongs to, and returns the kind that the new instruction needs.
func (r *Reloc) relax(code []byte) RelocKind {
	switch r.Kind {
	case GOT32:
		code[r.Offset-2] = amd64Lea
		return PC32
	case GOTOffset12:
		le.PutUint32(code[r.Offset:], arm64Add|le.Uint32(code[r.Offset:])&0x3ff)
		return PageOffset12
	}
	return Page21
}

func (k RelocKind) outOfReach(symbol string) error {
	if k == Jump26 || k == Call26 {
		return fmt.Errorf("a branch cannot reach %s: an arm64 program has at most 128 MiB of code", symbol)
	}
	return fmt.Errorf("%s is out of reach: code and static data must fit in 2 GiB", symbol)
}
