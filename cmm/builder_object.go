package cmm

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// ObjectLayout declares a kind of heap object, for [Builder.ObjectType].
type ObjectLayout struct {
	Name string // in any script
	// Tag is kept in the info table, for [ProcBuilder.TagOf] and [ProcBuilder.SwitchOnTag].
	Tag uint32
	// PointerTag, from 0 to 7, is added to the address of each such object.
	PointerTag int
	// Fields may come in any order. Each takes a word, and the builder puts the GCPtrs first.
	Fields []Field
}

// Field is one of an [ObjectLayout].
type Field struct {
	Name string
	Type Type
	// SourceType, if set, names the [SourceType] that debuggers show it as.
	SourceType string
}

// ObjectType is a kind of heap object that a [Builder] knows.
type ObjectType struct {
	b      *Builder
	layout ObjectLayout
	words  []int // for each field, counted from the info pointer
	code   *ProcBuilder

	isArray bool
}

// FieldRef names a field of an [ObjectType].
type FieldRef struct {
	owner *ObjectType
	index int
}

// ObjectType declares a kind of object, and makes its info table:
//
//	cons := b.ObjectType(cmm.ObjectLayout{Name: "Cons", Tag: 1, Fields: []cmm.Field{
//		{Name: "head", Type: cmm.I64}, {Name: "tail", Type: cmm.GCPtr},
//	}})
//	list := f.New(cons, cmm.Int(42), rest)
//	head := f.LoadField(list, cons.Field("head"))
func (b *Builder) ObjectType(layout ObjectLayout) *ObjectType {
	b = b.enter()
	b.require(ir.IsDisplayName(layout.Name), ir.BadDisplayName)
	b.require(0 <= layout.PointerTag && layout.PointerTag < WordSize, "a PointerTag must be from 0 to 7")
	layout.Fields = slices.Clone(layout.Fields)
	t := &ObjectType{b: b, layout: layout, words: make([]int, len(layout.Fields))}
	info := &InfoTable{Kind: InfoConstr, ClosureType: Constr, Tag: layout.Tag}
	for i, field := range layout.Fields {
		b.requireType(field.Type)
		if field.Type == GCPtr {
			info.Ptrs++
			t.words[i] = int(info.Ptrs)
		}
	}
	for i, field := range layout.Fields {
		if field.Type != GCPtr {
			info.NPtrs++
			t.words[i] = int(info.Ptrs + info.NPtrs)
		}
	}
	t.code = b.proc(b.StaticName(layout.Name+ir.InfoSuffix), ProcOptions{Info: info, Display: layout.Name})
	b.objectTypes = append(b.objectTypes, t)
	return t
}

// finishObjectTypes gives a trap to each type that has no code.
func (b *Builder) finishObjectTypes() {
	for _, t := range b.objectTypes {
		if f := t.code; len(f.p.Stmts) == 0 {
			b.pos, f.p.Checks = f.p.Pos, 0
			f.Prim("trap")
		}
	}
}

// Info is the info pointer of the type's objects.
func (t *ObjectType) Info() Value {
	t = t.enter()
	return t.b.address(t.code.p.Symbol)
}

// Code is the procedure at the type's info pointer, as a closure has. If nothing is built in it, it traps.
func (t *ObjectType) Code() *ProcBuilder {
	t = t.enter()
	return t.code
}

// Field returns the one field of that name.
func (t *ObjectType) Field(name string) FieldRef {
	t = t.enter()
	fields, hasName := t.layout.Fields, func(f Field) bool { return f.Name == name }
	index := slices.IndexFunc(fields, hasName)
	if index < 0 {
		var names []string
		for _, field := range fields {
			names = append(names, field.Name)
		}
		t.b.failf("'%s' has no field '%s'%s", t.layout.Name, name, spelling.DidYouMean(name, slices.Values(names)))
		return FieldRef{}
	}
	if slices.ContainsFunc(fields[index+1:], hasName) {
		t.b.failf("'%s' has several fields '%s'; use FieldAt", t.layout.Name, name)
	}
	return FieldRef{t, index}
}

// FieldAt returns a field by its place in the layout, from 0.
func (t *ObjectType) FieldAt(index int) FieldRef {
	t = t.enter()
	if index < 0 || index >= len(t.words) {
		t.b.failf("'%s' has %s, and none is number %d", t.layout.Name, spelling.Count(len(t.words), "field"), index)
		return FieldRef{}
	}
	return FieldRef{t, index}
}

// Offset is the distance in bytes from a pointer to the object, with its tag, to the field.
func (r FieldRef) Offset() int64 {
	if r.owner == nil {
		return 0
	}
	return int64(r.owner.words[r.index]*WordSize - r.owner.layout.PointerTag)
}

func (r FieldRef) field() Field { return r.owner.layout.Fields[r.index] }

func (r FieldRef) describe() string {
	if r.field().Name == "" {
		return fmt.Sprintf("field %d of '%s'", r.index, r.owner.layout.Name)
	}
	return fmt.Sprintf("the field '%s' of '%s'", r.field().Name, r.owner.layout.Name)
}

func (b *Builder) requireObjectType(t *ObjectType) bool {
	return b.require(t != nil && t.b == b, "the object type is not one of this module")
}

// fieldValue checks a value for a field, in f or else in data, and gives a constant the field's type.
func (b *Builder) fieldValue(r FieldRef, v Value, f *ProcBuilder) Value {
	if !b.usable(&v, f) {
		return v
	}
	t := r.field().Type
	fits := v.Type() == t || t == GCPtr && v.Type() == I64
	if v.form.kind == ir.ExprConst {
		var e ir.Expr
		v.fill(&e)
		if bits, ok := b.typer.BitsAs(&e, t); ok && b.checked() {
			return Const(t.Plain(), bits)
		}
	}
	if !fits {
		b.failf("%s is %s, and this is a %s", r.describe(), t, v.Type())
	}
	return v
}

// wordsOf lays out an object, and also returns the tag of a pointer to it.
func (b *Builder) wordsOf(t *ObjectType, fields []Value, f *ProcBuilder) (words []Value, tag int64) {
	if !b.requireObjectType(t) {
		return nil, 0
	}
	if t.isArray {
		return t.arrayWords(fields, f), int64(t.layout.PointerTag)
	}
	if len(fields) != len(t.words) {
		b.failf("'%s' has %s, but is given %d", t.layout.Name, spelling.Count(len(t.words), "field"), len(fields))
		return nil, 0
	}
	words = make([]Value, 1+len(fields))
	words[0] = t.Info()
	for i, v := range fields {
		words[t.words[i]] = b.fieldValue(FieldRef{t, i}, v, f)
	}
	return words, int64(t.layout.PointerTag)
}

// New allocates an object with the given fields, and returns a GCPtr to it. For objects that refer to each
// other, use [ProcBuilder.Allocate].
func (f *ProcBuilder) New(t *ObjectType, fields ...Value) Value {
	f = f.enter()
	f.b.requireObjectType(t)
	pointer := f.variable(GCPtr, "")
	f.Allocate(HeapObject{Pointer: pointer, Type: t, Fields: fields})
	return f.Copy(pointer)
}

// Object adds a static object whose fields are constants and addresses, and returns a pointer to it. If the program
// will store a GCPtr in it, the block must be one of [Roots].
func (d *DataBuilder) Object(t *ObjectType, fields ...Value) Value {
	d = d.enter()
	words, tag := d.b.wordsOf(t, fields, nil)
	d.add(ir.Item{Kind: ir.ItemAlign, Value: WordSize})
	address := d.label("")
	for _, word := range words {
		if word.form.kind == ir.ExprConst {
			word = Const(I64, word.payload)
		}
		d.Words(word)
	}
	return address.Plus(int32(tag))
}

func (f *ProcBuilder) requireObject(object Value) bool {
	if f.b.usable(&object, f) && object.Type().Plain() != I64 {
		f.b.failf("an object is a gcptr or a word, and this is a %s", object.Type())
	}
	return f.b.err == nil
}

// LoadField reads a field of an object, which must be of the field's type.
func (f *ProcBuilder) LoadField(object Value, field FieldRef) Value {
	f = f.enter()
	if !f.b.requireObjectType(field.owner) || !f.requireObject(object) {
		return Value{}
	}
	return f.Load(field.field().Type, object, field.Offset())
}

// StoreField changes a field of an object, and tells the collector if it must know.
func (f *ProcBuilder) StoreField(object Value, field FieldRef, value Value) {
	f = f.enter()
	if !f.b.requireObjectType(field.owner) || !f.requireObject(object) {
		return
	}
	value = f.b.fieldValue(field, value, f)
	if t := field.field().Type; t == GCPtr {
		f.StorePointer(object, Int(field.Offset()), value)
	} else {
		f.Store(t, object, field.Offset(), value)
	}
}

// StorePointer writes a GCPtr at an offset in bytes from an object, as GC_WRITE does: with the write barrier,
// if the runtime has one.
func (f *ProcBuilder) StorePointer(object, offset, value Value) {
	f = f.enter()
	if !f.requireObject(object) || !f.requireObject(value) {
		return
	}
	address := f.Op(Add, object, offset)
	isStatic := value.form.kind == ir.ExprConst || value.form.kind == ir.ExprSymbol
	if layout := f.p.Layout; layout != nil && layout.WriteBarrier != "" && !isStatic {
		f.CCall(f.b.Symbol(layout.WriteBarrier), Register(BaseReg), address, value)
	}
	f.Store(GCPtr, address, 0, value)
}

// InfoOf is the info pointer of an object with any pointer tag.
func (f *ProcBuilder) InfoOf(object Value) Value {
	f = f.enter()
	f.requireObject(object)
	return f.Load(I64, f.Op(And, object, Int(-WordSize)), 0)
}

// TagOf is the Tag of an object's type, as an I32.
func (f *ProcBuilder) TagOf(object Value) Value {
	f = f.enter()
	const tagOffset = -4 // in an info table, which ends at the info pointer
	return f.Load(I32, f.InfoOf(object), tagOffset)
}

// ObjectArm is one choice of a switch on an object. With no Type it is the default.
type ObjectArm struct {
	Type *ObjectType
	Body func()
}

// SwitchOnTag runs the arm whose type has the Tag of the object, and then goes on. With no such arm and no
// default, it traps.
func (f *ProcBuilder) SwitchOnTag(object Value, arms ...ObjectArm) {
	f = f.enter()
	f.switchOnTypes(f.TagOf(object), arms, "Tag", func(l *ObjectLayout) uint64 { return uint64(l.Tag) })
}

// SwitchOnPointerTag is SwitchOnTag by the PointerTag, and reads no memory.
func (f *ProcBuilder) SwitchOnPointerTag(object Value, arms ...ObjectArm) {
	f = f.enter()
	f.requireObject(object)
	f.switchOnTypes(f.Op(And, object, Int(WordSize-1)), arms, "PointerTag", func(l *ObjectLayout) uint64 { return uint64(l.PointerTag) })
}

func (f *ProcBuilder) switchOnTypes(x Value, choices []ObjectArm, what string, tagOf func(*ObjectLayout) uint64) {
	arms, takenBy := make([]Arm, len(choices)), map[uint64]string{}
	for i, choice := range choices {
		arms[i].Body = choice.Body
		if choice.Type == nil || !f.b.requireObjectType(choice.Type) {
			continue
		}
		layout := &choice.Type.layout
		tag := tagOf(layout)
		if takenBy[tag] != "" {
			f.b.failf("'%s' and '%s' have the same %s, %d", takenBy[tag], layout.Name, what, tag)
		}
		arms[i].Values, takenBy[tag] = []uint64{tag}, layout.Name
	}
	f.switchOn(x, ir.Switch{}, arms)
}
