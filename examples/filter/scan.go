package main

import (
	"go/token"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// compiler builds the one procedure that runs a query.
type compiler struct {
	*query
	b *cmm.Builder
	f *cmm.ProcBuilder

	rows          []cmm.Value // how many each table has
	values, valid map[columnRef]cmm.Slice
	slots         cmm.Value // for groups
}

// cursor is the number of a row in each table.
type cursor [2]cmm.Value

// newCompiler starts a procedure whose first parameter is the tables, and fetches the slices that the query reads.
func newCompiler(q *query) *compiler {
	b := cmm.NewBuilder()
	c := &compiler{query: q, b: b, f: b.Proc("query"), values: map[columnRef]cmm.Slice{}, valid: map[columnRef]cmm.Slice{}}
	tables := cmm.SliceParam[*table](c.f, "tables")
	for t := range q.tables {
		c.rows = append(c.rows, tables.At(cmm.Int(int64(t))).Field("rows").Get())
	}
	read := slices.Concat(q.where.columns(), q.by)
	if len(q.tables) > 1 {
		read = append(read, q.joinKeys[:]...)
	}
	for _, sum := range q.sums {
		read = append(read, sum.columns()...)
	}
	for _, ref := range read {
		column := tables.At(cmm.Int(int64(ref.table))).Field("columns").Slice().At(cmm.Int(int64(ref.index)))
		// Cutting a slice to the length of the loop checks it once for all rows.
		c.values[ref] = column.Field(q.column(ref).field).Slice().Sub(cmm.Int(0), c.rows[ref.table])
		if q.column(ref).valid != nil {
			bytes := c.f.Op(cmm.ShrL, c.f.Op(cmm.Add, c.rows[ref.table], cmm.Int(7)), cmm.Int(3))
			c.valid[ref] = column.Field("valid").Slice().Sub(cmm.Int(0), bytes).Unchecked()
		}
	}
	return c
}

// No operand has an effect, so && and || need no branches.
var operations = map[token.Token]cmm.Op{
	token.ADD: cmm.Add, token.SUB: cmm.Sub, token.MUL: cmm.Mul, token.LAND: cmm.And, token.LOR: cmm.Or,
	token.EQL: cmm.Eq, token.NEQ: cmm.Ne, token.LSS: cmm.Lt, token.LEQ: cmm.Le, token.GTR: cmm.Gt, token.GEQ: cmm.Ge,
}

func (c *compiler) evaluate(n *node, at cursor) cmm.Value {
	switch n.op {
	case token.INT:
		return cmm.Int(n.number)
	case token.IDENT:
		return c.values[n.column].Get(at[n.column.table])
	case token.NOT:
		return c.f.Op(cmm.Xor, c.evaluate(n.x, at), cmm.Int(1))
	}
	return c.f.Op(operations[n.op], c.evaluate(n.x, at), c.evaluate(n.y, at))
}

// isKnown is 1 if n reads no null, and otherwise 0.
func (c *compiler) isKnown(n *node, at cursor) cmm.Value {
	f, known := c.f, cmm.Int(1)
	for _, ref := range n.columns() {
		if valid, hasNulls := c.valid[ref]; hasNulls {
			bits := valid.Get(f.Op(cmm.ShrL, at[ref.table], cmm.Int(3)))
			known = f.Op(cmm.And, known, f.Op(cmm.ShrL, bits, f.Op(cmm.And, at[ref.table], cmm.Int(7))))
		}
	}
	return known
}

// matches is 1 if the condition holds, and otherwise 0.
func (c *compiler) matches(at cursor) cmm.Value {
	if c.where == nil {
		return cmm.Int(1)
	}
	return c.f.Op(cmm.And, c.evaluate(c.where, at), c.isKnown(c.where, at))
}

// scan runs a body for each row, or each pair of rows that the join gives.
func (c *compiler) scan(body func(at cursor, matches cmm.Value)) {
	if len(c.tables) > 1 {
		c.join(body)
		return
	}
	c.f.For(cmm.Int(0), c.rows[0], func(row cmm.Value) { body(cursor{row}, c.matches(cursor{row})) })
}

// bitmap fills a parameter with a bit for each row.
func (c *compiler) bitmap() {
	f := c.f
	words := cmm.SliceParam[uint64](f, "words")
	fill := func(word, bits cmm.Value) {
		first, set := f.Op(cmm.Mul, word, cmm.Int(64)), f.VarOf(cmm.Int(0), "set")
		f.For(cmm.Int(0), bits, func(bit cmm.Value) {
			f.Update(set, cmm.Or, f.Op(cmm.Shl, c.matches(cursor{f.Op(cmm.Add, first, bit)}), bit))
		})
		words.Set(word, set)
	}
	full, rest := f.Op(cmm.ShrL, c.rows[0], cmm.Int(6)), f.Op(cmm.And, c.rows[0], cmm.Int(63))
	f.For(cmm.Int(0), full, func(word cmm.Value) { fill(word, cmm.Int(64)) })
	f.If(rest, func() { fill(full, rest) })
	f.Return()
}
