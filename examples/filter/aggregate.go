package main

import (
	"reflect"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// The groups of a result lie side by side in a []int64. Each has a key, and then its totals: the count of its
// rows, which is 0 in an empty slot, and the sums.
const keyAt, totalsAt = 0, 1

// mostDirectGroups is how many groups may each have a slot from the start. More go in a hash table.
const mostDirectGroups = 1024

func (q *query) groupWords() int { return totalsAt + 1 + len(q.sums) }

func (q *query) isHashed() bool { return q.possibleGroups() > mostDirectGroups }

// terms is what a row adds to each total.
func (c *compiler) terms(at cursor, matches cmm.Value) []cmm.Value {
	terms := []cmm.Value{matches}
	for _, sum := range c.sums {
		counts := c.f.Op(cmm.And, matches, c.isKnown(sum, at))
		terms = append(terms, c.f.Op(cmm.Select, counts, c.evaluate(sum, at), cmm.Int(0)))
	}
	return terms
}

// key packs the columns to group by into one number, each as a digit in a base of its own.
func (c *compiler) key(at cursor) cmm.Value {
	f, key := c.f, cmm.Int(0)
	for _, ref := range c.by {
		low, high := c.column(ref).low, c.column(ref).high
		digit := f.Op(cmm.Sub, c.values[ref].Get(at[ref.table]), cmm.Int(low))
		key = f.Op(cmm.Add, f.Op(cmm.Mul, key, cmm.Int(high-low+1)), digit)
	}
	return key
}

func (q *query) unpack(key int64) []int64 {
	values := make([]int64, len(q.by))
	for i, ref := range slices.Backward(q.by) {
		low, high := q.column(ref).low, q.column(ref).high
		values[i], key = low+key%(high-low+1), key/(high-low+1)
	}
	return values
}

// aggregate takes the slots of the groups as a parameter, and returns them filled.
func (c *compiler) aggregate() {
	f := c.f
	groups := cmm.SliceParam[int64](f, "groups")
	if len(c.by) == 0 {
		c.sumAll(groups)
	} else {
		c.sumGroups(groups)
	}
	f.Return(groups.Words()...)
}

// sumAll keeps its totals in variables, and has no branch, so that its loop can be vectorised.
func (c *compiler) sumAll(group cmm.Slice) {
	var totals []cmm.Value
	for range 1 + len(c.sums) {
		totals = append(totals, c.f.VarOf(cmm.Int(0), "total"))
	}
	c.scan(func(at cursor, matches cmm.Value) {
		for i, term := range c.terms(at, matches) {
			c.f.Update(totals[i], cmm.Add, term)
		}
	})
	for i, total := range totals {
		group.Set(cmm.Int(int64(totalsAt+i)), total)
	}
}

func (c *compiler) sumGroups(groups cmm.Slice) {
	f, slotOf := c.f, func(key cmm.Value) cmm.Value { return key }
	c.slots = f.VarOf(f.Op(cmm.DivU, groups.Len(), cmm.Int(int64(c.groupWords()))), "slots")
	if c.isHashed() {
		slotOf = c.hashTable(groups)
	}
	c.scan(func(at cursor, matches cmm.Value) {
		f.If(matches, func() {
			terms := c.terms(at, cmm.Int(1))
			group := c.group(groups, slotOf(c.key(at)))
			for i, term := range terms {
				group.At(cmm.Int(int64(totalsAt+i))).Update(cmm.Add, term)
			}
		})
	})
}

func (c *compiler) group(groups cmm.Slice, slot cmm.Value) cmm.Slice {
	groupType := reflect.ArrayOf(c.groupWords(), reflect.TypeFor[int64]())
	return c.f.SliceAt(groupType, groups.Words()[0], c.slots).At(slot).Slice()
}

// hashTable returns a function that builds the search for a key's slot. It has Go double the table when that is half full.
func (c *compiler) hashTable(groups cmm.Slice) func(key cmm.Value) cmm.Value {
	f, slots, one := c.f, c.slots, cmm.Int(1)
	used := f.VarOf(cmm.Int(0), "used")
	return func(key cmm.Value) cmm.Value {
		f.If(f.Op(cmm.Ge, f.Op(cmm.Add, used, used), slots).Guess(cmm.Unlikely), func() {
			groups.Assign(cmm.SliceResult[int64](f.Call(c.b.Symbol("double_groups"), groups.Words()...)))
			f.Update(slots, cmm.Add, slots)
		})
		slot := f.VarOf(c.hash(key, slots), "slot")
		f.While(nil, func() {
			group := c.group(groups, slot)
			f.If(f.Op(cmm.Eq, group.Get(cmm.Int(totalsAt)), cmm.Int(0)), func() {
				group.Set(cmm.Int(keyAt), key)
				f.Update(used, cmm.Add, one)
				f.Break()
			})
			f.If(f.Op(cmm.Eq, group.Get(cmm.Int(keyAt)), key), f.Break)
			f.Set(slot, f.Op(cmm.And, f.Op(cmm.Add, slot, one), f.Op(cmm.Sub, slots, one)))
		})
		return slot
	}
}

// doubleGroups moves the groups to a hash table of twice the size.
func (q *query) doubleGroups(old []int64) []int64 {
	groups, words := make([]int64, 2*len(old)), q.groupWords()
	slots := len(groups) / words
	for group := range slices.Chunk(old, words) {
		if group[totalsAt] != 0 {
			slot := hash(group[keyAt], slots)
			for groups[slot*words+totalsAt] != 0 {
				slot = (slot + 1) % slots
			}
			copy(groups[slot*words:], group)
		}
	}
	return groups
}

// emptyGroups is the slots with which the query starts.
func (q *query) emptyGroups() []int64 {
	if q.isHashed() {
		const firstSlots = 16
		return make([]int64, firstSlots*q.groupWords())
	}
	groups := make([]int64, int(q.possibleGroups())*q.groupWords())
	for key := range len(groups) / q.groupWords() {
		groups[key*q.groupWords()+keyAt] = int64(key)
	}
	return groups
}

// sortedRows has a row for each group: the values that it was grouped by, and its totals.
func (q *query) sortedRows(groups []int64) (rows [][]int64) {
	for group := range slices.Chunk(groups, q.groupWords()) {
		if group[totalsAt] != 0 {
			rows = append(rows, append(q.unpack(group[keyAt]), group[totalsAt:]...))
		}
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}
