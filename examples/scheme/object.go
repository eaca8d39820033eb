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
	symbolTag           // a pair whose car is the name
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
		"RECORD_TAG": recordTag, "EMPTY_LIST": nullValue, "UNSPECIFIED": unspecifiedValue,
		"COUNT_BITS": countBits, "COUNT_MASK": countMask,
	} {
		defines = append(defines, fmt.Sprintf("%s=%d", name, value))
	}
	return defines
}

func character(code rune) int64 { return int64(code)<<immediateBits + characterTag }

func word(bits int64) cmm.Value { return cmm.Const(cmm.I64, uint64(bits)) }

func fieldOffset(tag int64, index int) int64 { return int64(1+index)*cmm.WordSize - tag }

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

// list allocates (items . tail).
func (p *procedure) list(tail cmm.Value, items ...cmm.Value) cmm.Value {
	pairs := make([]cmm.HeapObject, len(items))
	for i, item := range slices.Backward(items) {
		words := []cmm.Value{p.b.Symbol("pair_info"), item, tail}
		tail = p.f.Var(cmm.GCPtr, "pair")
		pairs[i] = cmm.HeapObject{Pointer: tail, Tag: pairTag, Words: words}
	}
	p.f.Allocate(pairs...)
	return tail
}

// array is the words of a vector or a string.
func (g *generator) array(elements []cmm.Value) []cmm.Value {
	return append([]cmm.Value{g.b.Symbol("gc_array_info"), word(int64(len(elements)))}, elements...)
}

// data makes a static object once, in a block.
func (g *generator) data(key symbolKey, block *cmm.DataBuilder, tag int32, words func(self cmm.Value) []cmm.Value) cmm.Value {
	return g.once(key, func(name string) { block.Words(words(block.Label(name))...) }).Plus(tag)
}

func (g *generator) global(v *variable) cmm.Value {
	return g.data(symbolKey{name: v.name, variable: v}, g.roots, 0, func(cmm.Value) []cmm.Value {
		return []cmm.Value{word(unboundValue)}
	})
}

// closure is the value of a function with no free variables.
func (g *generator) closure(fn *function) cmm.Value {
	return g.data(fn.key("_closure"), g.leaves, closureTag, func(cmm.Value) []cmm.Value { return []cmm.Value{g.entry(fn)} })
}

// pairs lays out (items . tail) at self.
func (g *generator) pairs(self cmm.Value, items []cmm.Value, tail cmm.Value) (words []cmm.Value) {
	for _, item := range items {
		words = append(words, g.b.Symbol("pair_info"), item, self.Plus(int32(len(words)+3)*cmm.WordSize+pairTag))
	}
	words[len(words)-1] = tail
	return words
}

func (g *generator) text(text string) cmm.Value {
	return g.data(symbolKey{name: "string", text: text}, g.leaves, stringTag, func(cmm.Value) []cmm.Value {
		return g.array(each([]rune(text), func(code rune) cmm.Value { return word(character(code)) }))
	})
}

func (g *generator) constant(d *datum) cmm.Value {
	switch {
	case d.kind == immediateDatum:
		return word(d.bits)
	case d.kind == stringDatum:
		return g.text(d.name.text)
	case d.kind == symbolDatum: // each one's cdr is the one before, for string->symbol to search
		return g.data(symbolKey{name: d.name.text + "_symbol"}, g.leaves, symbolTag, func(self cmm.Value) []cmm.Value {
			before := g.lastSymbol
			g.lastSymbol = self.Plus(symbolTag)
			return g.pairs(self, []cmm.Value{g.text(d.name.text)}, before)
		})
	case d.kind == vectorDatum:
		return g.data(symbolKey{name: "vector", datum: d}, g.roots, vectorTag, func(cmm.Value) []cmm.Value {
			return g.array(each(d.items, g.constant))
		})
	case len(d.items) == 0:
		return word(nullValue)
	}
	return g.data(symbolKey{name: "list", datum: d}, g.roots, pairTag, func(self cmm.Value) []cmm.Value {
		return g.pairs(self, each(d.items, g.constant), g.constant(d.from(len(d.items))))
	})
}
