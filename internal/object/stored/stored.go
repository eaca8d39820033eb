// Package stored keeps an object in a file, so that cmmc can read back all that it knew of it.
//
// A file has a header of the container's own, then the mark, the version and a checksum, then a
// description of all but the sections' bytes, and then those, each at a multiple of 16.
package stored

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/wire"
)

// formatVersion must grow with each change to the description below, or to a convention on which
// separately compiled code relies. Every version from oldestFormat on can be read.
const (
	formatVersion = 5
	oldestFormat  = 4
)

const (
	mark              = "cmmc obj"
	versionOffset     = len(mark)
	checksumOffset    = versionOffset + 4
	descriptionOffset = checksumOffset + 4
)

var le = binary.LittleEndian

var errDamaged = errors.New("the object is damaged; compile it again")

// Read returns the object whose mark is at start in file, if it is for one of the platforms.
func Read(file []byte, start int, platforms []*object.Platform) (*object.Object, error) {
	if len(file) < start+descriptionOffset {
		return nil, errDamaged
	}
	header := file[start:]
	if string(header[:versionOffset]) != mark {
		return nil, errors.New("not an object as cmmc writes them; link it with a C compiler")
	}
	version := le.Uint32(header[versionOffset:])
	if version < oldestFormat || version > formatVersion {
		return nil, fmt.Errorf("the object is from an incompatible cmmc (format %d, not %d to %d); compile it again",
			version, oldestFormat, formatVersion)
	}
	if le.Uint32(header[checksumOffset:]) != checksum(file, start) {
		return nil, errDamaged
	}
	o, c := new(object.Object), codec{version: version, reading: true, platforms: platforms, data: header[descriptionOffset:]}
	c.object(o)
	offset := int64(len(file) - len(c.data))
	for id := object.Text; id < object.BSS && !c.failed; id++ {
		offset = round.Up(offset, 16)
		size := o.Sections[id].Size
		if size < 0 || size > int64(len(file))-offset {
			return nil, errDamaged
		}
		o.Sections[id].Bytes = file[offset : offset+size : offset+size]
		offset += size
	}
	if c.failed || !valid(o) {
		return nil, errDamaged
	}
	if version == 4 {
		o.Needs = usedFeatures(o)
	}
	return o, nil
}

// Seal writes the checksum of a finished file, whose mark is at start.
func Seal(file []byte, start int) { le.PutUint32(file[start+checksumOffset:], checksum(file, start)) }

// checksum covers all of an object file but the checksum itself.
func checksum(file []byte, start int) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(file[:start+checksumOffset]), crc32.IEEETable, file[start+descriptionOffset:])
}

// Append appends the mark, the version, room for the checksum, and the description of o.
func Append(b []byte, o *object.Object) []byte {
	c := codec{version: formatVersion, data: wire.Append32(append(b, mark...), formatVersion, 0)}
	c.object(o)
	return c.data
}

// codec reads or writes a description, so that its form is stated once. Writing changes nothing in
// the object.
type codec struct {
	data            []byte
	version         uint32
	reading, failed bool
	platforms       []*object.Platform // that may be read
}

func (c *codec) object(o *object.Object) {
	c.platform(&o.Platform)
	c.flags(&o.Debug)
	for _, id := range object.AllSections {
		s := &o.Sections[id]
		if size := s.Len(); c.reading {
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
		list(c, &o.SourceTypes, (*codec).sourceType)
		threadData := &o.Sections[object.ThreadData]
		number(c, &threadData.Size)
		number(c, &threadData.Align)
		c.bytes(&threadData.Bytes)
	}
}

// platform transfers the name of the architecture, which so far decides the rest.
func (c *codec) platform(p **object.Platform) {
	var name string
	if !c.reading {
		name = (*p).Arch.Name
	}
	c.text(&name)
	for _, platform := range c.platforms {
		if platform.Arch.Name == name {
			*p = platform
		}
	}
}

func (c *codec) reloc(r *object.Reloc) {
	number(c, &r.Offset)
	number(c, &r.Addend)
	number(c, &r.Symbol)
	number(c, &r.Kind)
}

func (c *codec) symbol(s *object.Symbol) {
	c.text(&s.Name)
	if c.version >= 5 {
		c.text(&s.Display)
	}
	number(c, &s.Section)
	c.flags(&s.Local, &s.Code, &s.Weak, &s.ThreadLocal)
	number(c, &s.Offset)
	number(c, &s.Size)
}

func (c *codec) proc(p *object.Proc) {
	number(c, &p.Symbol)
	c.rows(&p.Rows)
	list(c, &p.Inlined, (*codec).inlinedCall)
	c.view(&p.View)
	number(c, &p.Pushed)
}

// rows gives each row as its difference from the one before, and leaves out the fields that seldom
// change unless one does.
func (c *codec) rows(rows *[]object.Row) {
	n := c.length(len(*rows))
	if c.reading && n > 0 {
		*rows = make([]object.Row, n)
	}
	last := new(object.Row)
	for i := range *rows {
		r := &(*rows)[i]
		step, lines := int64(r.Offset-last.Offset)<<1, r.Line-last.Line
		if r.File != last.File || r.Frame != last.Frame || r.Inlined != last.Inlined || r.Trap != last.Trap ||
			r.Catchable != last.Catchable {
			step |= 1
		}
		number(c, &step)
		number(c, &lines)
		if c.reading {
			*r = *last
			r.Offset, r.Line = last.Offset+uint32(step>>1), last.Line+lines
		}
		last = r
		if step&1 != 0 {
			number(c, &r.File)
			number(c, &r.Frame)
			number(c, &r.Inlined)
			c.trap(r)
		}
	}
}

func (c *codec) trap(r *object.Row) {
	code := r.TrapCode()
	number(c, &code)
	if c.reading {
		r.Trap, r.Catchable = ir.Trap(code&^frame.Catchable), code&frame.Catchable != 0
	}
}

func (c *codec) cFrame(frame *object.CFrame) {
	number(c, &frame.Symbol)
	number(c, &frame.Personality)
	number(c, &frame.Saved)
	var last object.CStackRow
	list(c, &frame.Rows, func(c *codec, r *object.CStackRow) {
		step, deeper := int64(r.Offset-last.Offset)<<1, r.Depth-last.Depth
		if r.Saved {
			step |= 1
		}
		number(c, &step)
		number(c, &deeper)
		last = object.CStackRow{Offset: last.Offset + uint32(step>>1), CStack: object.CStack{Depth: last.Depth + deeper, Saved: step&1 != 0}}
		if c.reading {
			*r = last
		}
	})
}

func (c *codec) inlinedCall(call *object.InlinedCall) {
	number(c, &call.Callee)
	number(c, &call.File)
	number(c, &call.Line)
	number(c, &call.Parent)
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
	number(c, &bits)
	if c.reading {
		for i, flag := range flags {
			*flag = bits>>i&1 != 0
		}
	}
}

// length transfers the length of something that takes at least a byte for each element.
func (c *codec) length(n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.failed = true
		return 0
	}
	return n
}

func (c *codec) text(s *string) {
	n := c.length(len(*s))
	if c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) bytes(b *[]byte) {
	n := c.length(len(*b))
	if !c.reading {
		c.data = append(c.data, *b...)
	} else if n > 0 {
		*b, c.data = c.data[:n:n], c.data[n:]
	}
}

func list[T any](c *codec, elements *[]T, transfer func(*codec, *T)) {
	n := c.length(len(*elements))
	if c.reading && n > 0 {
		*elements = make([]T, n)
	}
	for i := 0; i < len(*elements) && !c.failed; i++ {
		transfer(c, &(*elements)[i])
	}
}
