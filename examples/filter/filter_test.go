package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func expectResult(t *testing.T, db database, text string, want result) {
	t.Helper()
	for _, engine := range []cmmc.Engine{cmmc.AnyEngine, cmmc.InterpreterEngine} {
		run, err := db.prepare(text, engine)
		testenv.Check(t, err)
		got, err := run()
		testenv.Check(t, err)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s, with engine %d:\ngot  %v\nwant %v", text, engine, got, want)
		}
	}
}

func TestQueriesAgreeWithGo(t *testing.T) {
	for _, rows := range []int{0, 64, 1003} {
		db := randomSales(rows)
		for _, p := range peers {
			expectResult(t, db, p.query, p.inGo(db))
		}
	}
}

// Each order has several items, and there are so many groups that their hash table must grow.
func TestJoinWithEqualKeysAndManyGroups(t *testing.T) {
	db := randomSales(1000)
	items, orders := db["items"], db["orders"]
	rebate := items.column("rebate")
	groups := map[[2]int64][]int64{}
	for o, id := range orders.column("id").ints {
		for i, order := range items.column("order").ints {
			isKnown := rebate.valid[i/8]>>(i%8)&1 != 0
			if order != id || !isKnown || rebate.longs[i] < 0 && orders.column("priority").bytes[o] != 2 {
				continue
			}
			key := [2]int64{int64(id), int64(items.column("status").bytes[i])}
			if groups[key] == nil {
				groups[key] = []int64{key[0], key[1], 0, 0}
			}
			groups[key][2]++
			groups[key][3] += rebate.longs[i] - 1
		}
	}
	expectResult(t, db, "orders.join(items, id, order).where(!(rebate < 0) || priority == 2).by(id, status).sum(rebate - 1)",
		result{rows: slices.SortedFunc(maps.Values(groups), slices.Compare)})
}

func TestBadQueries(t *testing.T) {
	db := randomSales(100)
	for text, want := range map[string]string{
		"items.":                                 "expected",
		"parts.sum(1)":                           "parts is not a table",
		"items.sum(price).where(price > 1)":      "in that order",
		"items.where(cost > 1)":                  "no column cost",
		"items.where(price)":                     "mixes numbers and conditions",
		"items.sum(price / 2)":                   "cannot compute",
		"items.sum(1.5)":                         "invalid syntax",
		"items.by(rebate)":                       "has nulls",
		"items.by(price, price, price)":          "do not fit",
		"items.join(orders, id, order)":          "no column id",
		"items.join(orders)":                     "wrong arguments",
		"items.join(orders, order, id).bitmap()": "a bitmap cannot follow",
	} {
		if _, err := db.prepare(text, cmmc.AnyEngine); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
