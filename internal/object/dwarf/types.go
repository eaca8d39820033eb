package dwarf

import "github.com/cmmc/cmmc/internal/ir"

var encodings = [ir.NumSourceKinds]byte{
	ir.SourceSigned: encodingSigned, ir.SourceUnsigned: encodingUnsigned, ir.SourceBoolean: encodingBoolean,
	ir.SourceCharacter: encodingUTF, ir.SourceFloat: encodingFloat,
}

// tagType is that of the low bits of a tagged word.
const tagType = "tag bits"

// typeWriter refers to types by name, before or after their entries.
type typeWriter struct {
	*infoWriter
	sizes      map[string]int
	references map[int64]string // by their places
}

func (w *infoWriter) writeTypes() {
	w.types = map[string]int64{}
	for _, t := range ir.ValueTypes {
		encoding := byte(encodingSigned)
		if t.IsFloat() {
			encoding = encodingFloat
		} else if t == ir.GCPtr {
			encoding = encodingAddress
		}
		w.writeBaseType(t.String(), encoding, t, 0)
	}
	if len(w.object.SourceTypes) == 0 {
		return
	}
	w.writeBaseType(tagType, encodingUnsigned, ir.I64, 0)
	types := typeWriter{w, ir.SourceSizes(w.object.SourceTypes), map[int64]string{}}
	for i := range w.object.SourceTypes {
		if t := &w.object.SourceTypes[i]; w.types[t.Name] == 0 {
			types.write(t)
		}
	}
	for at, name := range types.references {
		le.PutUint32(w.data[at:], uint32(w.typeOf(name, ir.I64)))
	}
}

// typeOf falls back on a type of Cmm, since linked objects may disagree on what a name is.
func (w *infoWriter) typeOf(name string, otherwise ir.Type) int64 {
	if entry := w.types[name]; entry != 0 {
		return entry
	}
	return w.types[otherwise.String()]
}

func (w *infoWriter) writeBaseType(name string, encoding byte, t ir.Type, shift int) {
	w.types[name] = w.here()
	if shift == 0 {
		w.bytes(typeEntry)
	} else {
		w.bytes(shiftedTypeEntry)
	}
	w.text(name)
	w.bytes(encoding, byte(t.Size()))
	if shift != 0 {
		w.bytes(byte(t.Bits()-shift), byte(shift))
	}
}

func (w *typeWriter) write(t *ir.SourceType) {
	if t.Kind == ir.SourceCharacter && t.Type == ir.I32 && t.Shift == 0 { // gdb takes the encoding from the name
		base := w.here()
		w.writeBaseType("char32_t", encodingUTF, t.Type, 0)
		w.types[t.Name] = w.here()
		w.bytes(aliasEntry)
		w.text(t.Name)
		w.word(base)
		return
	}
	if !t.Kind.HasFields() {
		w.writeBaseType(t.Name, encodings[t.Kind], t.Type, t.Shift)
		return
	}
	size := ir.WordSize
	for _, field := range t.Fields {
		if t.Kind == ir.SourceRecord {
			size = max(size, field.At+w.sizes[field.Type])
		}
	}
	entry := w.here()
	w.types[t.Name] = entry
	w.bytes(recordEntry)
	w.text(t.Name)
	w.unsigned(int64(size))
	children := w.here()
	if t.Kind == ir.SourceTagged {
		w.writeVariants(t.Fields)
		w.endChildren(entry, children)
		return
	}
	for _, field := range t.Fields {
		w.writeMember(field, field.At)
	}
	w.endChildren(entry, children)
	w.types[t.Name+ir.PointerSuffix] = w.here()
	w.bytes(pointerEntry, ir.WordSize)
	w.word(entry)
}

func (w *typeWriter) refer(name string) {
	w.references[w.here()] = name
	w.word(0)
}

func (w *typeWriter) writeMember(field ir.SourceField, offset int) {
	w.bytes(memberEntry)
	w.text(field.Name)
	w.refer(field.Type)
	w.unsigned(int64(offset))
}

// writeVariants lays each field over the whole word, whose low bits choose one.
func (w *typeWriter) writeVariants(fields []ir.SourceField) {
	const tagBits = 3
	w.bytes(variantPartEntry)
	w.word(w.here() + 4) // its first child
	w.bytes(bitFieldEntry)
	w.text("tag")
	w.refer(tagType)
	w.bytes(tagBits, 0)
	for _, field := range fields {
		w.bytes(variantEntry, byte(field.At))
		w.writeMember(field, 0)
		w.bytes(endOfChildren)
	}
	w.bytes(endOfChildren)
}
