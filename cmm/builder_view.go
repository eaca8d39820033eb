package cmm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// SourceType describes a type of the front end's language to debuggers. Its fields are:
//
//	Name   string
//	Kind   SourceKind
//	Type   Type          // that holds a number
//	Shift  int           // how many low bits of an integer are no part of it
//	Fields []SourceField // of a record or a tagged word
//
// Types refer to each other by name, in any order. "bits64" and the other types of Cmm are there already, and "T*" is
// a pointer to the record T, or to an object of the [ObjectType] T.
type SourceType = ir.SourceType

// SourceField is a part of a [SourceType]. Its fields are:
//
//	Name, Type string
//	At         int // in a record, the offset in bytes; in a tagged word, the value of its low three bits
type SourceField = ir.SourceField

// SourceKind is the kind of a [SourceType].
type SourceKind = ir.SourceKind

// The kinds of source type.
const (
	SourceSigned    = ir.SourceSigned
	SourceUnsigned  = ir.SourceUnsigned
	SourceBoolean   = ir.SourceBoolean
	SourceCharacter = ir.SourceCharacter
	SourceFloat     = ir.SourceFloat
	SourceRecord    = ir.SourceRecord
	SourceTagged    = ir.SourceTagged // a word whose low three bits say which of its fields it is
)

// DescribeType tells debuggers of a type.
func (b *Builder) DescribeType(t SourceType) {
	b = b.enter()
	if b.err == nil {
		t.Fields, t.Pos = slices.Clone(t.Fields), b.pos
		b.m.SourceTypes = append(b.m.SourceTypes, t)
	}
}

// Describe makes debuggers show a variable or a parameter as the [SourceType] of that name, and returns it.
func (f *ProcBuilder) Describe(variable Value, sourceType string) Value {
	f = f.enter()
	b := f.b
	isVariable := variable.form.variable && variable.form.kind == ir.ExprLocal
	if b.usable(&variable, f) && b.require(isVariable, "Describe needs a variable or a parameter") {
		local := &f.p.Locals[variable.local()]
		view := local.View()
		view.Type, view.Pos = sourceType, b.pos
		local.Described = &view
	}
	return variable
}

// Scope makes debuggers show the variables that body declares only within the code that it builds, where they hide
// others of the same name. It does not limit their use.
func (f *ProcBuilder) Scope(body func()) {
	f = f.enter()
	outer := f.scope
	if f.b.err == nil {
		f.p.Scopes = append(f.p.Scopes, outer)
		f.scope = ir.ScopeID(len(f.p.Scopes))
	}
	f.run(body)
	f.scope = outer
}

// describeObjectTypes adds a record for each object type that a description points to.
func (b *Builder) describeObjectTypes() {
	undescribed := map[string]*ObjectType{}
	for _, t := range slices.Backward(b.objectTypes) {
		undescribed[t.layout.Name] = t
	}
	for _, t := range b.m.SourceTypes {
		delete(undescribed, t.Name)
	}
	use := func(name string) {
		name = strings.TrimSuffix(name, ir.PointerSuffix)
		if t := undescribed[name]; t != nil {
			b.m.SourceTypes = append(b.m.SourceTypes, t.record())
			delete(undescribed, name)
		}
	}
	for _, f := range b.procs {
		for i := range f.p.Locals {
			use(f.p.Locals[i].View().Type)
		}
	}
	for i := 0; i < len(b.m.SourceTypes); i++ { // which grows
		for _, field := range b.m.SourceTypes[i].Fields {
			use(field.Type)
		}
	}
}

func (t *ObjectType) record() SourceType {
	record := SourceType{Name: t.layout.Name, Kind: SourceRecord, Pos: t.code.p.Pos}
	for i, field := range t.layout.Fields {
		record.Fields = append(record.Fields, SourceField{
			Name: cmp.Or(field.Name, "_"+strconv.Itoa(i)), Type: cmp.Or(field.SourceType, field.Type.String()), At: int(FieldRef{t, i}.Offset()),
		})
	}
	return record
}
