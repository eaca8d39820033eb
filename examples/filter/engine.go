package main

import (
	"github.com/cmmc/cmmc"
)

// A result is a bitmap, or else a row for each group.
type result struct {
	bitmap []uint64
	rows   [][]int64
}

// prepare compiles a query. Its code is freed once nothing refers to the function that runs it.
func (db database) prepare(text string, engine cmmc.Engine) (run func() (result, error), err error) {
	q, err := db.parse(text)
	if err != nil {
		return nil, err
	}
	c := newCompiler(q)
	if q.isBitmap {
		c.bitmap()
		fill, err := load[func([]*table, []uint64) error](c, engine)
		return func() (result, error) {
			bitmap := make([]uint64, (q.tables[0].rows+63)/64)
			return result{bitmap: bitmap}, fill(q.tables, bitmap)
		}, err
	}
	c.aggregate()
	aggregate, err := load[func([]*table, []int64) ([]int64, error)](c, engine)
	return func() (result, error) {
		groups, err := aggregate(q.tables, q.emptyGroups())
		return result{rows: q.sortedRows(groups)}, err
	}, err
}

func load[F any](c *compiler, engine cmmc.Engine) (none F, _ error) {
	program, err := c.b.Finish()
	if err != nil {
		return none, err
	}
	module, err := cmmc.Load(program, &cmmc.Options{
		Engine: engine, Funcs: map[string]any{"new_links": newLinks, "double_groups": c.doubleGroups},
	})
	if err != nil {
		return none, err
	}
	return cmmc.Lookup[F](module, "query")
}
