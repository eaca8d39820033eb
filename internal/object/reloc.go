package object

import (
	"encoding/binary"
	"fmt"

	"github.com/cmmc/cmmc/internal/wire"
)

var le = binary.LittleEndian

// Reloc asks for the address of Symbol, plus Addend, at Offset in its section.
type Reloc struct {
	Offset int64
	Addend int64
	Symbol SymbolID
	Kind   RelocKind
}

// RelocKind says how to patch an address into a section. Object files keep these values.
type RelocKind uint8

// The relocations of data, which all targets have. A target numbers its own from FirstTargetReloc.
const (
	Abs64 RelocKind = iota + 1 // the address, which is known only once the image is loaded
	PC32                       // the distance from the field
	FirstTargetReloc
)

// Width is the number of bytes that k patches.
func (k RelocKind) Width() int64 {
	if k == Abs64 {
		return 8
	}
	return 4
}

// Relocation describes a RelocKind.
type Relocation struct {
	// Patch writes target into field, whose own address is place. It reports whether target is in reach.
	Patch    func(field []byte, place, target int64) bool
	IsBranch bool // it reaches a library's symbol through a stub
	UsesGOT  bool // its target is the symbol's slot in the GOT
	// ThreadLocal goes with UsesGOT. The slot is a TLS descriptor: two words that the dynamic linker fills.
	ThreadLocal bool
	Limit       string // tells the user why a target is out of reach, if 2 GiB is not the reason
}

// PatchPC32 is the [Relocation.Patch] of a signed 32-bit distance.
func PatchPC32(field []byte, place, target int64) bool {
	le.PutUint32(field, uint32(target-place))
	return wire.FitsSigned(target-place, 32)
}

// PatchNothing is the [Relocation.Patch] of one that only marks an instruction for a linker.
func PatchNothing([]byte, int64, int64) bool { return true }

// Has reports whether k is one of the architecture's relocations.
func (a *Arch) Has(k RelocKind) bool {
	return k == Abs64 || int(k) < len(a.Relocations) && a.Relocations[k].Patch != nil
}

// Relaxes reports whether r belongs to a load from the GOT that [Arch.Relax] can rewrite.
func (a *Arch) Relaxes(r *Reloc, code []byte) bool {
	return a.Relocations[r.Kind].UsesGOT && !a.Relocations[r.Kind].ThreadLocal && a.CanRelax(r, code)
}

// Apply patches a field that refers to the named symbol.
func (r *Relocation) Apply(field []byte, place, target int64, symbol string) error {
	if r.Patch(field, place, target) {
		return nil
	}
	if r.IsBranch && r.Limit != "" {
		return fmt.Errorf("a branch cannot reach %s: %s", symbol, r.Limit)
	}
	return fmt.Errorf("%s is out of reach: code and static data must fit in 2 GiB", symbol)
}
