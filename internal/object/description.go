package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/round"
)

// formatVersion must grow with each change to the description below, or to a convention on which
// separately compiled code relies. Every version from oldestFormat on can be read.
const (
	formatVersion = 5
	oldestFormat  = 4
)

// An object file's first section describes all of the Object but the sections' bytes, which follow
// it in order. It starts with a mark, the version and a checksum.
const (
	mark              = "cmmc obj"
	versionOffset     = elfHeaderSize + len(mark)
	checksumOffset    = versionOffset + 4
	descriptionOffset = checksumOffset + 4
)

var errDamaged = errors.New("the object is damaged; compile it again")

// Read returns the object from which [Object.Relocatable] made file. It keeps parts of file.
func Read(file []byte) (*Object, error) {
	if !bytes.HasPrefix(file, []byte(elf.ELFMAG)) {
		return nil, errors.New("not an object file")
	}
	if len(file) < descriptionOffset {
		return nil, errDamaged
	}
	if string(file[elfHeaderSize:versionOffset]) != mark {
		return nil, errors.New("not an object as cmmc writes them; link it with a C compiler")
	}
	version := le.Uint32(file[versionOffset:])
	if version < oldestFormat || version > formatVersion {
		return nil, fmt.Errorf("the object is from an incompatible cmmc (format %d, not %d to %d); compile it again",
			version, oldestFormat, formatVersion)
	}
	if le.Uint32(file[checksumOffset:]) != checksum(file) {
		return nil, errDamaged
	}
	o, c := new(Object), codec{version: version, reading: true, data: file[descriptionOffset:]}
	c.object(o)
	offset := int64(len(file) - len(c.data))
	for id := Text; id < BSS && !c.failed; id++ {
		offset = round.Up(offset, 16)
		size := o.Sections[id].Size
		if size < 0 || size > int64(len(file))-offset {
			return nil, errDamaged
		}
		o.Sections[id].Bytes = file[offset : offset+size : offset+size]
		offset += size
	}
	if c.failed || !o.valid() {
		return nil, errDamaged
	}
	if version == 4 {
		o.Needs = o.usedFeatures()
	}
	return o, nil
}

func (o *Object) appendDescription(b []byte) []byte {
	c := codec{version: formatVersion, data: append32(append(b, mark...), formatVersion, 0)}
	c.object(o)
	return c.data
}

// codec reads or writes a description, so that its form is stated once. Writing changes nothing in
// the object.
type codec struct {
	data            []byte
	version         uint32
	reading, failed bool
}

func (c *codec) object(o *Object) {
	c.text((*string)(&o.Arch))
	c.flags(&o.Debug)
	for id := Text; id < NumSections; id++ {
		s := &o.Sections[id]
		if size := s.size(); c.reading {
			number(c, &s.Size)
		} else {
			number(c, &size)
		}
		number(c, &s.Align)
		list(c, &s.Relocs, (*codec).reloc)
	}
	list(c, &o.Symbols, (*codec).symbol)
	list(c, &o.Procs, (*codec).proc)
	list(c, &o.Files, (*codec).text)
	c.bytes(&o.Notes)
	if c.version >= 5 {
		number(c, &o.Needs)
		c.flags(&o.ShadowStack)
		list(c, &o.CFrames, (*codec).cFrame)
	}
}

func (c *codec) reloc(r *Reloc) {
	number(c, &r.Offset)
	number(c, &r.Addend)
	number(c, &r.Symbol)
	number(c, &r.Kind)
}

func (c *codec) symbol(s *Symbol) {
	c.text(&s.Name)
	number(c, &s.Section)
	c.flags(&s.Local, &s.Code, &s.Weak)
	number(c, &s.Offset)
	number(c, &s.Size)
}

func (c *codec) proc(p *Proc) {
	number(c, &p.Symbol)
	c.rows(&p.Rows)
	list(c, &p.Inlined, (*codec).inlinedCall)
	list(c, &p.Locals, (*codec).local)
	number(c, &p.Pushed)
}

// rows gives each row as its difference from the one before, and leaves out the fields that seldom
// change unless one does.
func (c *codec) rows(rows *[]Row) {
	if n := c.length(len(*rows)); c.reading && n > 0 {
		*rows = make([]Row, n)
	}
	last := new(Row)
	for i := range *rows {
		r := &(*rows)[i]
		step, lines := int64(r.Offset-last.Offset)<<1, r.Line-last.Line
		if r.File != last.File || r.Frame != last.Frame || r.Inlined != last.Inlined || r.Trap != last.Trap {
			step |= 1
		}
		number(c, &step)
		if number(c, &lines); c.reading {
			*r = *last
			r.Offset, r.Line = last.Offset+uint32(step>>1), last.Line+lines
		}
		if last = r; step&1 != 0 {
			number(c, &r.File)
			number(c, &r.Frame)
			number(c, &r.Inlined)
			number(c, &r.Trap)
		}
	}
}

func (c *codec) cFrame(frame *CFrame) {
	number(c, &frame.Symbol)
	number(c, &frame.Personality)
	number(c, &frame.Saved)
	var last CStackRow
	list(c, &frame.Rows, func(c *codec, r *CStackRow) {
		step, deeper := int64(r.Offset-last.Offset)<<1, r.Depth-last.Depth
		if r.Saved {
			step |= 1
		}
		number(c, &step)
		number(c, &deeper)
		last = CStackRow{last.Offset + uint32(step>>1), CStack{last.Depth + deeper, step&1 != 0}}
		if c.reading {
			*r = last
		}
	})
}

func (c *codec) inlinedCall(call *InlinedCall) {
	number(c, &call.Callee)
	number(c, &call.File)
	number(c, &call.Line)
	number(c, &call.Parent)
}

func (c *codec) local(l *Local) {
	c.text(&l.Name)
	number(c, &l.Type)
	c.flags(&l.Param, &l.OnCStack)
	number(c, &l.Offset)
}

func number[T ~uint8 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int](c *codec, p *T) {
	if c.reading {
		*p = T(c.readNumber())
	} else {
		c.data = binary.AppendVarint(c.data, int64(*p))
	}
}

func (c *codec) readNumber() int64 {
	value, n := binary.Varint(c.data)
	if n <= 0 {
		c.failed = true
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *codec) flags(flags ...*bool) {
	var bits uint8
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	if number(c, &bits); c.reading {
		for i, flag := range flags {
			*flag = bits>>i&1 != 0
		}
	}
}

// length transfers the length of something that takes at least a byte for each element.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.data)) {
		c.failed = true
		return 0
	}
	return n
}

func (c *codec) text(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) bytes(b *[]byte) {
	if n := c.length(len(*b)); !c.reading {
		c.data = append(c.data, *b...)
	} else if n > 0 {
		*b, c.data = c.data[:n:n], c.data[n:]
	}
}

func list[T any](c *codec, elements *[]T, transfer func(*codec, *T)) {
	if n := c.length(len(*elements)); c.reading && n > 0 {
		*elements = make([]T, n)
	}
	for i := 0; i < len(*elements) && !c.failed; i++ {
		transfer(c, &(*elements)[i])
	}
}

// maxSection bounds sizes well below where sums of them could overflow.
const maxSection = 1 << 40

func within[T ~int32 | ~int64](n T, limit int) bool { return n >= 0 && int64(n) < int64(limit) }

// valid reports whether every index and offset in o is in range.
func (o *Object) valid() bool {
	m := machines[o.Arch]
	if m == nil || len(o.Symbols) == 0 || !isa.Known.Has(o.Needs) {
		return false
	}
	for id := Text; id < NumSections; id++ {
		s := &o.Sections[id]
		if !within(s.Size, maxSection) || !within(s.Align, maxSection) || s.Align&(s.Align-1) != 0 {
			return false
		}
		for _, r := range s.Relocs {
			known := r.Kind < numRelocKinds && m.relocs[r.Kind] != 0
			if !known || !within(r.Symbol, len(o.Symbols)) || !within(r.Offset, len(s.Bytes)-int(r.Kind.width())+1) {
				return false
			}
		}
	}
	for _, s := range o.Symbols {
		if s.Section >= NumSections || !within(s.Offset, int(o.Sections[s.Section].Size)+1) {
			return false
		}
	}
	for i := range o.Procs {
		if !o.validProc(&o.Procs[i]) {
			return false
		}
	}
	for _, frame := range o.CFrames {
		if !within(frame.Symbol, len(o.Symbols)) || !within(frame.Personality, len(o.Symbols)) || len(frame.Rows) == 0 {
			return false
		}
	}
	return true
}

func (o *Object) validProc(p *Proc) bool {
	files := max(len(o.Files), 1)
	for _, r := range p.Rows {
		if !within(r.File, files) || !within(r.Inlined, len(p.Inlined)+1) {
			return false
		}
	}
	for i, c := range p.Inlined {
		if !within(c.Callee, len(o.Symbols)) || !within(c.File, files) || !within(c.Parent, i+1) {
			return false
		}
	}
	for _, l := range p.Locals {
		if l.Type == ir.Void || l.Type > ir.F64 {
			return false
		}
	}
	return within(p.Symbol, len(o.Symbols))
}
