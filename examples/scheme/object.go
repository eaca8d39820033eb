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

	tagBits        = 3
	tagMask        = 1<<tagBits - 1
	integerBits    = 64 - tagBits
	elementsOffset = 2 * cmm.WordSize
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

func word(bits int64) cmm.Value { return cmm.Const(cmm.I64, uint64(bits)) }

func each[T any](list []T, value func(T) cmm.Value) (values []cmm.Value) {
	for _, item := range list {
		values = append(values, value(item))
	}
	return values
}

func (m *module) objectType(name string, tag int, fields ...string) *cmm.ObjectType {
	layout := cmm.ObjectLayout{Name: name, PointerTag: tag}
	for _, field := range fields {
		layout.Fields = append(layout.Fields, cmm.Field{Name: field, Type: cmm.GCPtr, SourceType: "value"})
	}
	return m.b.ObjectType(layout)
}

// declareTypes also tells debuggers how to show a value.
func (m *module) declareTypes() {
	m.pair, m.symbol = m.objectType("pair", pairTag, "car", "cdr"), m.objectType("symbol", symbolTag, "name", "previous")
	m.b.DescribeType(cmm.SourceType{Name: "integer", Kind: cmm.SourceSigned, Type: cmm.I64, Shift: tagBits})
	m.b.DescribeType(cmm.SourceType{Name: "value", Kind: cmm.SourceTagged, Fields: []cmm.SourceField{
		{Name: "pair", Type: "pair*", At: pairTag}, {Name: "integer", Type: "integer", At: integerTag},
		{Name: "immediate", Type: "integer", At: immediateTag}, {Name: "symbol", Type: "symbol*", At: symbolTag},
	}})
}

// closureType is the layout of fn's closures.
func (m *module) closureType(fn *function) *cmm.ObjectType {
	t := m.objectType(fn.variable.display(), closureTag, make([]string, len(fn.free))...)
	m.pending = append(m.pending, func() { m.entry(fn, t) })
	return t
}

// closure is the value of a function with no free variables.
func (m *module) closure(fn *function) cmm.Value {
	return m.once(fn.variable, "closure", func(name string) {
		m.b.At(fn.pos)
		m.leaves.Label(name)
		m.leaves.Object(m.closureType(fn))
	}).Plus(closureTag)
}

func (m *module) global(v *variable) cmm.Value {
	return m.once(v, "value", func(name string) {
		m.roots.Label(name)
		m.roots.Words(word(unboundValue))
	})
}

// list allocates (items . tail).
func (p *procedure) list(tail cmm.Value, items ...cmm.Value) cmm.Value {
	for _, item := range slices.Backward(items) {
		tail = p.f.New(p.pair, item, tail)
	}
	return tail
}

// array is the words of a vector or a string.
func (m *module) array(elements []cmm.Value) []cmm.Value {
	return append([]cmm.Value{m.b.Symbol("gc_array_info"), word(int64(len(elements)))}, elements...)
}

func (m *module) staticArray(block *cmm.DataBuilder, tag int32, elements []cmm.Value) cmm.Value {
	address := block.Label("")
	block.Words(m.array(elements)...)
	return address.Plus(tag)
}

// shared makes a constant once for each key.
func (m *module) shared(key any, create func() cmm.Value) cmm.Value {
	if _, ok := m.constants[key]; !ok {
		m.constants[key] = create()
	}
	return m.constants[key]
}

func (m *module) text(text string) cmm.Value {
	return m.shared(text, func() cmm.Value {
		return m.staticArray(m.leaves, stringTag, each([]rune(text), func(code rune) cmm.Value { return word(character(code)) }))
	})
}

func (m *module) constant(d *datum) cmm.Value {
	switch {
	case d.kind == immediateDatum:
		return word(d.bits)
	case d.kind == stringDatum:
		return m.text(d.name.text)
	case d.kind == symbolDatum && m.intern != nil:
		return word(m.intern(d.name.text))
	case d.kind == symbolDatum:
		return m.shared(identifier{text: d.name.text}, func() cmm.Value {
			m.lastSymbol = m.leaves.Object(m.symbol, m.text(d.name.text), m.lastSymbol)
			return m.lastSymbol
		})
	case d.kind == vectorDatum:
		return m.shared(d, func() cmm.Value { return m.staticArray(m.roots, vectorTag, each(d.items, m.constant)) })
	case len(d.items) == 0:
		return word(nullValue)
	}
	return m.shared(d, func() cmm.Value {
		list := m.constant(d.from(len(d.items)))
		for _, item := range slices.Backward(d.items) {
			list = m.roots.Object(m.pair, m.constant(item), list)
		}
		return list
	})
}
