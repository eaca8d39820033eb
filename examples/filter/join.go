package main

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// hashFactor is 2⁶⁴ divided by the golden ratio. The middle bits of a key times this are well mixed.
const hashFactor = 0x9e3779b97f4a7c15

func hash(key int64, slots int) int { return int(uint64(key)*hashFactor>>32) & (slots - 1) }

// hash is the same in native code. The number of slots is a power of two.
func (c *compiler) hash(key, slots cmm.Value) cmm.Value {
	mixed := c.f.Op(cmm.ShrL, c.f.Op(cmm.Mul, key, cmm.Const(cmm.I64, hashFactor)), cmm.Int(32))
	return c.f.Op(cmm.And, mixed, c.f.Op(cmm.Sub, slots, cmm.Int(1)))
}

// newLinks gives native code a power of two of zeros, more than count.
func newLinks(count int) []int32 {
	size := 1
	for size <= count {
		size *= 2
	}
	return make([]int32, size)
}

// join puts the rows of the second table in a hash table, and looks up each row of the first there. The rows
// of a slot form a list, in which a link is one more than a row's number.
func (c *compiler) join(body func(at cursor, matches cmm.Value)) {
	f, one := c.f, cmm.Int(1)
	sought, keys := c.values[c.joinKeys[0]], c.values[c.joinKeys[1]]
	heads := cmm.SliceResult[int32](f.Call(c.b.Symbol("new_links"), c.rows[1]))
	next := cmm.SliceResult[int32](f.Call(c.b.Symbol("new_links"), c.rows[1]))
	f.For(cmm.Int(0), c.rows[1], func(row cmm.Value) {
		head := heads.At(c.hash(keys.Get(row), heads.Len()))
		next.Set(row, head.Get())
		head.Set(f.Op(cmm.Add, row, one))
	})

	probe := func(row cmm.Value, found func(cursor)) {
		key := sought.Get(row)
		link := f.VarOf(heads.Get(c.hash(key, heads.Len())), "link")
		f.While(func() cmm.Value { return link }, func() {
			other := f.Op(cmm.Sub, link, one)
			f.If(f.Op(cmm.Eq, keys.Get(other), key), func() { found(cursor{row, other}) })
			f.Set(link, next.Get(other))
		})
	}
	f.For(cmm.Int(0), c.rows[0], func(row cmm.Value) {
		if slices.ContainsFunc(c.where.columns(), func(ref columnRef) bool { return ref.table == 1 }) {
			probe(row, func(at cursor) { body(at, c.matches(at)) })
		} else { // a row that fails the condition need not be sought
			f.If(c.matches(cursor{row}), func() { probe(row, func(at cursor) { body(at, one) }) })
		}
	})
}
