package lower

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/object"
)

func alignUp(n, multiple int64) int64 { return (n + multiple - 1) &^ (multiple - 1) }

// assemble joins the compiled procedures and the data into an object.
func (j *job) assemble() *object.Object {
	o := &object.Object{Arch: j.target.Arch, Symbols: j.symbols, Procs: make([]object.Proc, len(j.procs)), Debug: j.Debug}
	text := &o.Sections[object.Text]
	size, relocs := 0, 0
	for i := range j.procs {
		size, relocs = size+len(j.procs[i].bytes)+j.procs[i].align, relocs+len(j.procs[i].relocs)
	}
	text.Bytes, text.Relocs = make([]byte, 0, size), make([]object.Reloc, 0, relocs)
	files := fileNumbers{object: o}
	for i := range j.procs {
		c := &j.procs[i]
		start := align(text, int64(c.align))
		appendBytes(text, c.bytes)
		for _, r := range c.relocs {
			r.Offset += start
			text.Relocs = append(text.Relocs, r)
		}
		symbol := &o.Symbols[c.proc.Symbol]
		symbol.Section, symbol.Offset, symbol.Size = object.Text, start+int64(c.entry), int64(len(c.bytes)-c.entry)
		files.renumber(c)
		o.Procs[i] = c.proc
	}
	for _, data := range j.module.Data {
		addData(o, data)
	}
	return o
}

// fileNumbers gathers the files of all procedures into the object's one list.
type fileNumbers struct {
	object  *object.Object
	index   map[string]int32
	numbers []int32
}

func (f *fileNumbers) renumber(c *compiled) {
	if len(f.object.Files) == 0 {
		f.object.Files = slices.Clip(c.files)
	}
	if slices.Equal(c.files, f.object.Files[:min(len(c.files), len(f.object.Files))]) {
		return
	}
	if f.index == nil {
		f.index = map[string]int32{}
		for i, name := range f.object.Files {
			f.index[name] = int32(i)
		}
	}
	f.numbers = f.numbers[:0]
	for _, name := range c.files {
		if _, ok := f.index[name]; !ok {
			f.index[name], f.object.Files = int32(len(f.object.Files)), append(f.object.Files, name)
		}
		f.numbers = append(f.numbers, f.index[name])
	}
	for i := range c.proc.Rows {
		c.proc.Rows[i].File = f.numbers[c.proc.Rows[i].File]
	}
	for i := range c.proc.Inlined {
		c.proc.Inlined[i].File = f.numbers[c.proc.Inlined[i].File]
	}
}

func align(s *object.Section, multiple int64) int64 {
	s.Align, s.Size = max(s.Align, multiple), alignUp(s.Size, multiple)
	return s.Size
}

// appendBytes writes at the end of a section, after the zeros that so far had no bytes.
func appendBytes[Bytes []byte | string](s *object.Section, data Bytes) {
	s.Bytes = append(append(s.Bytes, make([]byte, s.Size-int64(len(s.Bytes)))...), data...)
	s.Size = int64(len(s.Bytes))
}

// sectionOf puts data where it asks to be, unless the loader could not write its contents there.
func sectionOf(data *cmm.Data) object.SectionID {
	relocated := slices.ContainsFunc(data.Items, func(item cmm.Item) bool { return item.Kind == cmm.ItemAddress })
	filled := relocated || slices.ContainsFunc(data.Items, func(item cmm.Item) bool {
		return item.Kind == cmm.ItemBytes || item.Kind == cmm.ItemNumber
	})
	switch {
	case data.Section == cmm.BSS && !filled:
		return object.BSS
	case data.Section == cmm.BSS || data.Section == cmm.DataSection:
		return object.Data
	case relocated || data.Section == cmm.RelROData:
		return object.RelROData
	case data.Section == cmm.Text:
		return object.Text
	}
	return object.ROData
}

func addData(o *object.Object, data *cmm.Data) {
	id := sectionOf(data)
	s := &o.Sections[id]
	align(s, cmm.WordSize)
	var word [cmm.WordSize]byte
	open := new(object.Symbol)
	for i := range data.Items {
		switch item := &data.Items[i]; item.Kind {
		case cmm.ItemLabel:
			open.Size, open = s.Size-open.Offset, &o.Symbols[item.Symbol]
			open.Section, open.Offset = id, s.Size
		case cmm.ItemNumber:
			appendBytes(s, binary.LittleEndian.AppendUint64(word[:0], item.Value)[:item.Type.Size()])
		case cmm.ItemAddress:
			s.Relocs = append(s.Relocs, object.Reloc{Offset: s.Size, Addend: int64(item.Value), Symbol: item.Symbol, Kind: object.Abs64})
			appendBytes(s, binary.LittleEndian.AppendUint64(word[:0], 0))
		case cmm.ItemBytes:
			appendBytes(s, item.Bytes)
		case cmm.ItemZeros:
			s.Size += int64(item.Value)
		case cmm.ItemAlign:
			align(s, int64(item.Value))
		}
	}
	open.Size = s.Size - open.Offset
}
