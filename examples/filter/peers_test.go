package main

import (
	"fmt"
	"math/bits"
	"slices"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// A peer is a query, and Go that is written for that query alone. The Go takes its slices once, cuts them so
// that it need not check an index for each row, and has no branch that is hard to predict.
type peer struct {
	name, query string
	inGo        func(database) result
}

var peers = []peer{
	{"Q1", `items.where(shipped <= 2436).by(returned, status).
		sum(quantity, price, price * (100 - discount), price * (100 - discount) * (100 + tax), discount)`, pricingSummary},
	{"Q6", `items.where(shipped >= 730 && shipped < 1095 && discount >= 5 && discount <= 7 && quantity < 24).
		sum(price * discount)`, forecastRevenue},
	{"nullable-sum", "items.sum(rebate)", allRebates},
	{"nullable-sum-where", "items.where(quantity < 24).sum(rebate)", smallRebates},
	{"bitmap-64", "items.where(price > 5000000).bitmap()", dearItems},
	{"bitmap-32", "items.where(shipped < 1095 && quantity < 24).bitmap()", earlySmallItems},
	{"join", "items.join(orders, order, id).where(quantity > 25).by(priority).sum(price)", revenueByPriority},
}

func bit(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func oneRow(count, sum int64) result {
	if count == 0 {
		return result{}
	}
	return result{rows: [][]int64{{count, sum}}}
}

func pricingSummary(db database) (r result) {
	t := db["items"]
	shipped := t.column("shipped").ints
	n := len(shipped)
	quantity, discount, tax := t.column("quantity").ints[:n], t.column("discount").ints[:n], t.column("tax").ints[:n]
	price, returned, status := t.column("price").longs[:n], t.column("returned").bytes[:n], t.column("status").bytes[:n]
	var groups [8]struct{ count, quantity, price, discounted, charged, discount int64 }
	for i, day := range shipped {
		if day <= 2436 {
			p, d := price[i], int64(discount[i])
			discounted := p * (100 - d)
			g := &groups[(returned[i]*2+status[i])&7]
			g.count++
			g.quantity += int64(quantity[i])
			g.price += p
			g.discounted += discounted
			g.charged += discounted * int64(100+tax[i])
			g.discount += d
		}
	}
	for key, g := range groups {
		if g.count != 0 {
			r.rows = append(r.rows, []int64{int64(key / 2), int64(key % 2), g.count, g.quantity, g.price, g.discounted, g.charged, g.discount})
		}
	}
	return r
}

func forecastRevenue(db database) result {
	t := db["items"]
	shipped := t.column("shipped").ints
	n := len(shipped)
	quantity, discount, price := t.column("quantity").ints[:n], t.column("discount").ints[:n], t.column("price").longs[:n]
	var count, sum int64
	for i, day := range shipped {
		d := discount[i]
		matches := bit(uint32(day-730) < 365) & bit(uint32(d-5) <= 2) & bit(quantity[i] < 24)
		count += matches
		sum += price[i] * int64(d) & -matches
	}
	return oneRow(count, sum)
}

func allRebates(db database) result {
	c := db["items"].column("rebate")
	rebate, whole := c.longs, len(c.longs)/8
	var sum int64
	for i, valid := range c.valid[:whole] {
		r, v := (*[8]int64)(rebate[8*i:]), int64(valid)
		sum += r[0]&(v<<63>>63) + r[1]&(v<<62>>63) + r[2]&(v<<61>>63) + r[3]&(v<<60>>63) +
			r[4]&(v<<59>>63) + r[5]&(v<<58>>63) + r[6]&(v<<57>>63) + r[7]&(v<<56>>63)
	}
	for i := 8 * whole; i < len(rebate); i++ {
		sum += rebate[i] & -int64(c.valid[whole]>>(i%8)&1)
	}
	return oneRow(int64(len(rebate)), sum)
}

func smallRebates(db database) result {
	c, quantity := db["items"].column("rebate"), db["items"].column("quantity").ints
	var count, sum int64
	for i, valid := range c.valid {
		end := min(8*i+8, len(quantity))
		quantities := quantity[8*i : end]
		rebates := c.longs[8*i:][:len(quantities)]
		for j, q := range quantities {
			matches := bit(q < 24)
			count += matches
			sum += rebates[j] & -(matches & int64(valid))
			valid >>= 1
		}
	}
	return oneRow(count, sum)
}

func dearItems(db database) result {
	price := db["items"].column("price").longs
	bitmap := make([]uint64, (len(price)+63)/64)
	for w := range bitmap {
		prices := price[64*w : min(64*w+64, len(price))]
		var set uint64
		for _, p := range prices {
			set = 2*set + uint64(bit(p > 5000000))
		}
		bitmap[w] = bits.Reverse64(set) >> (64 - len(prices))
	}
	return result{bitmap: bitmap}
}

func earlySmallItems(db database) result {
	shipped, quantity := db["items"].column("shipped").ints, db["items"].column("quantity").ints
	bitmap := make([]uint64, (len(shipped)+63)/64)
	for w := range bitmap {
		days := shipped[64*w : min(64*w+64, len(shipped))]
		quantities := quantity[64*w:][:len(days)]
		var set uint64
		for j, day := range days {
			set = 2*set + uint64(bit(day < 1095)&bit(quantities[j] < 24))
		}
		bitmap[w] = bits.Reverse64(set) >> (64 - len(days))
	}
	return result{bitmap: bitmap}
}

// revenueByPriority uses Go's map, and knows that the ids of orders differ.
func revenueByPriority(db database) (r result) {
	items, orders := db["items"], db["orders"]
	priorities, priority := make(map[int32]uint8, orders.rows), orders.column("priority").bytes
	for i, id := range orders.column("id").ints {
		priorities[id] = priority[i]
	}
	quantity := items.column("quantity").ints
	order, price := items.column("order").ints[:len(quantity)], items.column("price").longs[:len(quantity)]
	var groups [256]struct{ count, price int64 }
	for i, q := range quantity {
		if q <= 25 {
			continue
		}
		if p, found := priorities[order[i]]; found {
			groups[p].count++
			groups[p].price += price[i]
		}
	}
	for p, g := range groups {
		if g.count != 0 {
			r.rows = append(r.rows, []int64{int64(p), g.count, g.price})
		}
	}
	return r
}

// The columns of the smaller table stay in the processor's own cache, and those of the larger do not.
func BenchmarkQueries(b *testing.B) {
	for _, rows := range []int{10_000, 1_000_000} {
		db := randomSales(rows)
		for _, p := range peers {
			b.Run(fmt.Sprint(rows, "/", p.name), func(b *testing.B) { p.compare(b, db) })
		}
	}
}

// compare runs a query and its peer in turn, and reports their median times.
func (p peer) compare(b *testing.B, db database) {
	run, err := db.prepare(p.query, cmmc.NativeEngine)
	testenv.Check(b, err)
	var ours, theirs []time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := run()
		between := time.Now()
		p.inGo(db)
		ours, theirs = append(ours, between.Sub(start)), append(theirs, time.Since(between))
		testenv.Check(b, err)
	}
	perRow := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2]) / float64(db["items"].rows)
	}
	b.ReportMetric(perRow(ours), "ns/row")
	b.ReportMetric(perRow(theirs), "go-ns/row")
	b.ReportMetric(perRow(theirs)/perRow(ours), "times-as-fast")
}
