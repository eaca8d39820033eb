package stored

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
)

// Objects of format 4 do not say which features they need, so this file reads that from their code.
// It knows only the instructions and the sequences that cmmc made then. Data lies among the code, so
// it follows the flow of control.

// decoded is what the search needs to know of an instruction.
type decoded struct {
	size  int64
	needs isa.Features
	role  instructionRole
	// The label that a branch or an address names is at this distance from the instruction's start.
	distance int64
}

type instructionRole uint8

const (
	fallsThrough instructionRole = iota
	branches                     // to the label, or else to the next instruction
	jumps                        // to the label
	takesAddress                 // of a return point, or of data
	jumpsByTable                 // whose address was the last to be taken
	leaves
)

type featureSearch struct {
	code      []byte
	decode    func(code []byte, at int64) decoded
	relocated map[int64]bool // by the end of the field
	tables    map[int64]bool // that have been read
	seen      []bool
	pending   []int64
	needs     isa.Features
}

// usedFeatures returns the features whose instructions a valid object of format 4 has.
func usedFeatures(o *object.Object) isa.Features {
	text := &o.Sections[object.Text]
	s := featureSearch{
		code: text.Bytes, decode: decodeAMD64, relocated: map[int64]bool{}, tables: map[int64]bool{},
		seen: make([]bool, len(text.Bytes)),
	}
	branchBias := int64(4) // amd64 counts from the end of the field
	if o.Platform.Arch.Name == "arm64" {
		s.decode, branchBias = decodeARM64, 0
	}
	for _, symbol := range o.Symbols {
		if symbol.Code && symbol.Section == object.Text {
			s.reach(symbol.Offset)
		}
	}
	for _, r := range text.Relocs {
		s.relocated[r.Offset+r.Kind.Width()] = true
		if callee := &o.Symbols[r.Symbol]; o.Platform.Arch.Relocations[r.Kind].IsBranch && callee.Code && callee.Section == object.Text {
			s.reach(callee.Offset + r.Addend + branchBias) // it may be a private entry
		}
	}
	for i := 0; i < len(s.pending); i++ {
		s.follow(s.pending[i])
	}
	return s.needs
}

func (s *featureSearch) reach(at int64) { s.pending = append(s.pending, at) }

func (s *featureSearch) follow(at int64) {
	var table int64
	for within(at, len(s.code)) && !s.seen[at] {
		s.seen[at] = true
		in := s.decode(s.code, at)
		s.needs |= in.needs
		label := at + in.distance
		at += in.size
		switch {
		case s.relocated[at]: // it names a symbol, and no label
		case in.role == branches, in.role == jumps, in.role == takesAddress && s.isReturnPoint(label):
			s.reach(label)
		case in.role == takesAddress:
			table = label
		case in.role == jumpsByTable && !s.tables[table]:
			s.tables[table] = true
			s.reachCases(table)
		}
		if in.role == jumps || in.role == jumpsByTable || in.role == leaves {
			return
		}
	}
}

func (s *featureSearch) isReturnPoint(label int64) bool {
	frameType := wordAt(s.code, label-ir.WordSize)
	return frameType == ir.RetSmall || frameType == ir.RetBig
}

// reachCases reads a jump table, which ends where a case starts or at a word that leads nowhere.
func (s *featureSearch) reachCases(table int64) {
	end := int64(len(s.code))
	for at := table; within(at, int(end)); at += 4 {
		target := table + int64(int32(wordAt(s.code, at)))
		if !within(target, len(s.code)) {
			return
		}
		if target > at {
			end = min(end, target)
		}
		s.reach(target)
	}
}

// wordAt returns 0 for a word that is not within the code.
func wordAt(code []byte, at int64) uint32 {
	if !within(at, len(code)-3) {
		return 0
	}
	return le.Uint32(code[at:])
}

func decodeARM64(code []byte, at int64) decoded {
	word, in := wordAt(code, at), decoded{size: 4}
	field := func(low, bits int) int64 { return int64(int32(word<<(32-low-bits))>>(32-bits)) * 4 }
	switch {
	case word&0x3f200c00 == 0x38200000, word&0x3fa07c00 == 0x08a07c00: // ldadd, swp and their kin; cas
		in.needs = isa.LSE
	case word&0xfc000000 == 0x14000000: // b
		in.role, in.distance = jumps, field(0, 26)
	case word&0xff000010 == 0x54000000, word&0x7e000000 == 0x34000000: // b.cond; cbz
		in.role, in.distance = branches, field(5, 19)
	case word&0x7e000000 == 0x36000000: // tbz
		in.role, in.distance = branches, field(5, 14)
	case word&0x9f000000 == 0x10000000: // adr, which additions follow if the label is far
		in.role, in.distance = takesAddress, field(5, 19)
		isFar, addition := in.distance == 0, 0x91000000|word&31<<5|word&31
		for next := wordAt(code, at+4); isFar && next&0xff8003ff == addition; next = wordAt(code, at+in.size) {
			in.distance += int64(next>>10&0xfff) << (next >> 22 & 1 * 12)
			in.size += 4
		}
	case word&0xfffffc1f == 0xd61f0000 && wordAt(code, at-8)&0xffe0fc00 == 0xb8a07800: // ldrsw; add; br
		in.role = jumpsByTable
	case word&0xffbffc1f == 0xd61f0000, word>>16 == 0: // br, ret; udf
		in.role = leaves
	}
	return in
}
