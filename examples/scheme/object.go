package main

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// A value is a word whose low three bits are a tag. All but integers and immediates point to an
// object, which starts with an info pointer.
const (
	pairTag      = iota // car, cdr
	integerTag          // the number is in the other bits
	immediateTag        // one of the constants below
	closureTag          // the free variables; the info pointer is also the code
	vectorTag           // the length, the elements
	stringTag           // a vector of characters
	symbolTag           // the name, the symbol that was made before it
	recordTag           // a pair of a kind and a content

	tagBits     = 3
	tagMask     = 1<<tagBits - 1
	integerBits = 64 - tagBits
)

const (
	falseValue = iota<<tagBits + immediateTag
	trueValue
	nullValue
	unspecifiedValue
	unboundValue // in a variable that has no value yet
	characterTag // the code point is above the low byte

	immediateBits = 8
	immediateMask = 1<<immediateBits - 1
)

var unspecified = cmm.Const(cmm.GCPtr, unspecifiedValue)

// representation gives these constants to runtime.cmm, as macros.
func representation() (defines []string) {
	for name, value := range map[string]int{
		"TAG_BITS": tagBits, "PAIR_TAG": pairTag, "INTEGER_TAG": integerTag, "IMMEDIATE_TAG": immediateTag,
		"CLOSURE_TAG": closureTag, "VECTOR_TAG": vectorTag, "STRING_TAG": stringTag, "SYMBOL_TAG": symbolTag,
		"RECORD_TAG": recordTag, "EMPTY_LIST": nullValue, "UNSPECIFIED": unspecifiedValue, "UNBOUND": unboundValue,
	} {
		defines = append(defines, fmt.Sprintf("%s=%d", name, value))
	}
	return defines
}

func character(code rune) int64 { return int64(code)<<immediateBits + characterTag }

func each[T any](list []T, value func(T) cmm.Value) (values []cmm.Value) {
	for _, item := range list {
		values = append(values, value(item))
	}
	return values
}

func field(name string) cmm.Field { return cmm.Field{Name: name, Type: cmm.GCPtr, SourceType: "value"} }

// declareTypes also tells debuggers how to show a value.
func (m *module) declareTypes() {
	m.pair = m.b.ObjectType(cmm.ObjectLayout{Name: "pair", PointerTag: pairTag, Fields: []cmm.Field{field("car"), field("cdr")}})
	m.symbol = m.b.ObjectType(cmm.ObjectLayout{Name: "symbol", PointerTag: symbolTag, Fields: []cmm.Field{field("name"), field("previous")}})
	m.arrays = map[valueType]*cmm.ObjectType{
		vectorType: m.b.ArrayType(cmm.ObjectLayout{Name: "vector", PointerTag: vectorTag}),
		stringType: m.b.ArrayType(cmm.ObjectLayout{Name: "string", PointerTag: stringTag}),
	}
	m.b.DescribeType(cmm.SourceType{Name: "integer", Kind: cmm.SourceSigned, Type: cmm.I64, Shift: tagBits})
	m.b.DescribeType(cmm.SourceType{Name: "value", Kind: cmm.SourceTagged, Fields: []cmm.SourceField{
		{Name: "pair", Type: "pair*", At: pairTag}, {Name: "integer", Type: "integer", At: integerTag},
		{Name: "immediate", Type: "integer", At: immediateTag}, {Name: "symbol", Type: "symbol*", At: symbolTag},
	}})
}

// closureType is the layout of fn's closures.
func (m *module) closureType(fn *function) *cmm.ObjectType {
	fields := slices.Repeat([]cmm.Field{field("")}, len(fn.free))
	t := m.b.ObjectType(cmm.ObjectLayout{Name: fn.variable.display(), PointerTag: closureTag, Fields: fields})
	m.pending = append(m.pending, func() { m.entry(fn, t) })
	return t
}

// closure is the value of a function with no free variables.
func (m *module) closure(fn *function) cmm.Value {
	return m.once(fn.variable, "closure", func(name string) {
		m.leaves.Label(name)
		m.leaves.Object(m.closureType(fn))
	}).Plus(closureTag)
}

func (m *module) global(v *variable) cmm.Value {
	return m.once(v, "value", func(name string) {
		m.roots.Label(name)
		m.roots.Object(m.pair, cmm.Int(unboundValue), cmm.Int(nullValue))
	}).Plus(pairTag)
}

// list allocates (items . tail).
func (p *procedure) list(tail cmm.Value, items ...cmm.Value) cmm.Value {
	for _, item := range slices.Backward(items) {
		tail = p.f.New(p.pair, item, tail)
	}
	return tail
}

// constantKey is the same for data that are one object: strings or symbols with one text, and any other with itself.
type constantKey struct {
	kind  datumKind
	text  string
	datum *datum
}

func (m *module) constant(d *datum) cmm.Value {
	key := constantKey{d.kind, d.name.text, d}
	if d.kind == stringDatum || d.kind == symbolDatum {
		key.datum = nil
	}
	if _, ok := m.constants[key]; !ok {
		m.constants[key] = m.newConstant(d)
	}
	return m.constants[key]
}

func (m *module) newConstant(d *datum) cmm.Value {
	switch {
	case d.kind == immediateDatum:
		return cmm.Int(d.bits)
	case d.kind == stringDatum:
		characters := each([]rune(d.name.text), func(code rune) cmm.Value { return cmm.Int(character(code)) })
		return m.leaves.Object(m.arrays[stringType], characters...)
	case d.kind == symbolDatum && m.intern != nil:
		return cmm.Int(m.intern(d.name.text))
	case d.kind == symbolDatum:
		m.lastSymbol = m.leaves.Object(m.symbol, m.constant(text(d.name.text)), m.lastSymbol)
		return m.lastSymbol
	case d.kind == vectorDatum:
		return m.roots.Object(m.arrays[vectorType], each(d.items, m.constant)...)
	case len(d.items) == 0:
		return cmm.Int(nullValue)
	}
	return m.roots.Object(m.pair, m.constant(d.items[0]), m.constant(d.from(1)))
}

func text(s string) *datum { return &datum{kind: stringDatum, name: identifier{text: s}} }
