package main

import (
	"math/rand/v2"
	"slices"
)

// A table is columns of integers, all of one length.
type table struct {
	rows    int
	columns []column
}

// A column keeps its values in one of three slices.
type column struct {
	name      string
	field     string // the name of that slice
	bytes     []uint8
	ints      []int32
	longs     []int64
	valid     []uint8 // a bit for each row, which is 0 for a null; nil if there are none
	low, high int64   // no value is outside these
}

func (t *table) find(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
}

func (t *table) column(name string) *column { return &t.columns[t.find(name)] }

func addColumn[T uint8 | int32 | int64](t *table, name string, value func(row int) int) {
	values := make([]T, t.rows)
	for row := range values {
		values[row] = T(value(row))
	}
	c := column{name: name}
	if t.rows > 0 {
		c.low, c.high = int64(slices.Min(values)), int64(slices.Max(values))
	}
	switch values := any(values).(type) {
	case []uint8:
		c.field, c.bytes = "bytes", values
	case []int32:
		c.field, c.ints = "ints", values
	case []int64:
		c.field, c.longs = "longs", values
	}
	t.columns = append(t.columns, c)
}

// A database is tables by their names.
type database map[string]*table

// randomSales makes items and their orders, in the shape of TPC-H's. Money is in cents, and dates are in days.
func randomSales(rows int) database {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(low, high int) func(int) int {
		return func(int) int { return low + random.IntN(high-low+1) }
	}
	items, orders := &table{rows: rows}, &table{rows: (rows + 3) / 4}
	orderKey := func(row int) int { return 7*row + 1 }
	addColumn[int32](orders, "id", orderKey)
	addColumn[int32](orders, "customer", between(1, orders.rows/10+1))
	addColumn[uint8](orders, "priority", between(1, 5))

	addColumn[int32](items, "order", func(int) int { return orderKey(random.IntN(orders.rows)) })
	addColumn[int32](items, "shipped", between(0, 2525))
	addColumn[int32](items, "quantity", between(1, 50))
	addColumn[int64](items, "price", between(900, 10_000_000))
	addColumn[int32](items, "discount", between(0, 10))
	addColumn[int32](items, "tax", between(0, 8))
	addColumn[uint8](items, "returned", between(0, 2))
	addColumn[uint8](items, "status", between(0, 1))
	addColumn[int64](items, "rebate", between(-500, 5000))
	valid := make([]uint8, (rows+7)/8)
	for i := range valid {
		valid[i] = uint8(random.Uint32() | random.Uint32())
	}
	items.column("rebate").valid = valid
	return database{"items": items, "orders": orders}
}
