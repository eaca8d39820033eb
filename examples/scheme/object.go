package main

import (
	"fmt"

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
	symbolTag           // a pair whose car is the name
	recordTag           // a pair of a kind and a content

	tagBits        = 3
	tagMask        = 1<<tagBits - 1
	integerBits    = 64 - tagBits
	wordBytes      = 8
	elementsOffset = 2 * wordBytes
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
		"RECORD_TAG": recordTag, "EMPTY_LIST": nullValue, "UNSPECIFIED": unspecifiedValue,
		"COUNT_BITS": countBits, "COUNT_MASK": countMask,
	} {
		defines = append(defines, fmt.Sprintf("%s=%d", name, value))
	}
	return defines
}

func word(bits int64) cmm.Value { return cmm.Const(cmm.I64, uint64(bits)) }

func fieldOffset(tag int64, index int) int64 { return int64(1+index)*wordBytes - tag }

func (p *procedure) field(object cmm.Value, tag int64, index int) cmm.Value {
	return p.f.Load(cmm.GCPtr, object, fieldOffset(tag, index))
}

// store changes an object. The collector must hear of it if the value can be a pointer.
func (p *procedure) store(object, offset, value cmm.Value, t valueType) {
	if t == integerType || t == characterType {
		p.f.Store(cmm.GCPtr, p.f.Op(cmm.Add, object, offset), 0, value)
	} else {
		p.f.Call(p.b.Symbol("gc_write"), object, offset, value)
	}
}

// object describes something to allocate.
type object struct {
	variable cmm.Value // is set to point to it
	tag      int64
	info     cmm.Value
	fields   []cmm.Value
}

// allocate makes objects, which may refer to each other, with one heap check. The collector may run
// in that check, so a field that is a pointer must be a GCPtr or static.
func (p *procedure) allocate(objects ...object) {
	var bytes int64
	for _, o := range objects {
		bytes += fieldOffset(0, len(o.fields))
	}
	if bytes == 0 {
		return
	}
	p.f.Prim("HP_CHK_GEN", cmm.Int(bytes))
	offset := wordBytes - bytes // Hp is the last word in use
	for _, o := range objects {
		p.f.Set(o.variable, p.f.Op(cmm.Add, cmm.Register(cmm.Hp), cmm.Int(offset+o.tag)))
		offset += fieldOffset(0, len(o.fields))
	}
	for _, o := range objects {
		p.f.Store(cmm.I64, o.variable, -o.tag, o.info)
		for i, value := range o.fields {
			p.f.Store(cmm.GCPtr, o.variable, fieldOffset(o.tag, i), value)
		}
	}
}

// list allocates (items . tail).
func (p *procedure) list(tail cmm.Value, items ...cmm.Value) cmm.Value {
	pairs := make([]object, len(items))
	for i := len(items) - 1; i >= 0; i-- {
		pairs[i] = object{p.f.Var(cmm.GCPtr, "pair"), pairTag, p.b.Symbol("pair_info"), []cmm.Value{items[i], tail}}
		tail = pairs[i].variable
	}
	p.allocate(pairs...)
	return tail
}

// static is a value that is known before the program runs: a symbol, if any, plus some bits.
type static struct {
	symbol cmm.Value
	bits   int64
}

func (p *procedure) load(s static) cmm.Value {
	if s.symbol == (cmm.Value{}) {
		return word(s.bits)
	}
	return p.f.Op(cmm.Add, s.symbol, cmm.Int(s.bits))
}

func emit(d *cmm.DataBuilder, words ...static) {
	for _, s := range words {
		if s.symbol == (cmm.Value{}) {
			d.Numbers(cmm.I64, word(s.bits))
		} else {
			d.Address(s.symbol, s.bits)
		}
	}
}

// data makes a static object once, in a block.
func (g *generator) data(key symbolKey, block *cmm.DataBuilder, tag int64, words func(self cmm.Value) []static) static {
	return static{g.once(key, func(name string) { emit(block, words(block.Label(name))...) }), tag}
}

func (g *generator) global(v *variable) cmm.Value {
	return g.data(symbolKey{role: "global", variable: v}, g.roots, 0, func(cmm.Value) []static {
		return []static{{bits: unboundValue}}
	}).symbol
}

// closure is the value of a function with no free variables.
func (g *generator) closure(fn *function) static {
	return g.data(symbolKey{role: "closure", variable: fn.variable}, g.leaves, closureTag, func(cmm.Value) []static {
		return []static{{symbol: g.entry(fn)}}
	})
}

func (g *generator) array(elements []static) []static {
	return append([]static{{symbol: g.b.Symbol("gc_array_info")}, {bits: int64(len(elements))}}, elements...)
}

// pairs lays out (items . tail) at self.
func (g *generator) pairs(self cmm.Value, items []static, tail static) (words []static) {
	for _, item := range items {
		words = append(words, static{symbol: g.b.Symbol("pair_info")}, item, static{self, fieldOffset(0, len(words)+2) + pairTag})
	}
	words[len(words)-1] = tail
	return words
}

func (g *generator) text(text string) static {
	return g.data(symbolKey{role: "string", text: text}, g.leaves, stringTag, func(cmm.Value) []static {
		var characters []static
		for _, code := range text {
			characters = append(characters, g.constant(&datum{kind: characterDatum, number: int64(code)}))
		}
		return g.array(characters)
	})
}

// symbol makes a Scheme symbol. Each one's cdr is the one before, for string->symbol to search.
func (g *generator) symbol(name string) static {
	return g.data(symbolKey{role: "symbol", text: name}, g.leaves, symbolTag, func(self cmm.Value) []static {
		before := g.lastSymbol
		g.lastSymbol = static{self, symbolTag}
		return g.pairs(self, []static{g.text(name)}, before)
	})
}

func (g *generator) constant(d *datum) static {
	switch {
	case d == nil:
		return static{bits: unspecifiedValue}
	case d.kind == integerDatum:
		return static{bits: d.number<<tagBits + integerTag}
	case d.kind == characterDatum:
		return static{bits: d.number<<immediateBits + characterTag}
	case d.kind == booleanDatum:
		return static{bits: falseValue + d.number*(trueValue-falseValue)}
	case d.kind == stringDatum:
		return g.text(d.name.text)
	case d.kind == symbolDatum:
		return g.symbol(d.name.text)
	case d.kind == vectorDatum:
		return g.data(symbolKey{role: "vector", datum: d}, g.roots, vectorTag, func(cmm.Value) []static {
			return g.array(g.constants(d.items))
		})
	case len(d.items) == 0:
		return static{bits: nullValue}
	}
	return g.data(symbolKey{role: "list", datum: d}, g.roots, pairTag, func(self cmm.Value) []static {
		return g.pairs(self, g.constants(d.items), g.constant(d.from(len(d.items))))
	})
}

func (g *generator) constants(data []*datum) (values []static) {
	for _, d := range data {
		values = append(values, g.constant(d))
	}
	return values
}
