package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/object"
)

// SealedSymbol is the standard entry of main, in a program whose own calls are all private.
const SealedSymbol = "cmmc_sealed"

// emptyObject has what holds for all of the compiled code.
func (j *job) emptyObject() *object.Object {
	hidesCalls := slices.ContainsFunc(j.procs, func(c compiled) bool { return c.hidesCall })
	return &object.Object{Platform: j.target.Platform, Debug: j.Debug, Needs: j.target.Features, ShadowStack: !hidesCalls}
}

// assemble joins the compiled procedures and the data into an object.
func (j *job) assemble() *object.Object {
	o := j.emptyObject()
	o.Symbols, o.Procs = j.symbols, make([]object.Proc, len(j.procs))
	if j.Debug {
		o.SourceTypes = j.module.SourceTypes
	}
	o.CFrames = make([]object.CFrame, 0, len(j.procs))
	text := &o.Sections[object.Text]
	size, relocs := 0, 0
	for i := range j.procs {
		size, relocs = size+len(j.procs[i].bytes)+j.procs[i].align, relocs+len(j.procs[i].relocs)
	}
	text.Bytes, text.Relocs = make([]byte, 0, size), make([]object.Reloc, 0, relocs)
	files := fileNumbers{object: o}
	for i := range j.procs {
		c := &j.procs[i]
		start := text.Append(c.bytes, int64(c.align))
		for _, r := range c.relocs {
			r.Offset += start
			text.Relocs = append(text.Relocs, r)
		}
		symbol := &o.Symbols[c.proc.Symbol]
		symbol.Section, symbol.Offset, symbol.Size = object.Text, start+int64(c.entry), int64(len(c.bytes)-c.entry)
		for _, a := range c.addressed {
			o.Symbols[a.symbol].Section, o.Symbols[a.symbol].Offset = object.Text, start+int64(a.offset)
		}
		files.renumber(c)
		o.Procs[i] = c.proc
		if c.cFrame.Symbol != 0 {
			o.CFrames = append(o.CFrames, c.cFrame)
		}
	}
	if j.linkage.Sealed {
		main := slices.IndexFunc(j.procs, func(c compiled) bool { return c.proc.Symbol == j.Main })
		start := o.Symbols[j.Main].Offset - int64(j.procs[main].entry)
		o.Symbols = append(o.Symbols, object.Symbol{
			Name: SealedSymbol, Section: object.Text, Offset: start, Size: int64(j.target.PrivateEntry), Code: true,
		})
	}
	for id := range j.module.Symbols {
		if variable := j.module.Symbols[id].Locates; variable != 0 {
			o.DefineLocator(object.SymbolID(id), variable)
		}
	}
	for _, data := range j.data {
		o.AddData(data, nil)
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
