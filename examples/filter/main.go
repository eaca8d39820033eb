// Filter compiles a condition to native code that scans Go slices, and times it beside an
// evaluator made of closures.
//
//	go run ./examples/filter 'price * quantity > 2000 && region != 3'
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

var samples = []string{
	"price > 500",
	"price > 100 && quantity < 5 || region == 3",
	"price * quantity - discount > 2000 && !(region == 1 || region == 6)",
}

func main() {
	log.SetFlags(0)
	conditions := os.Args[1:]
	if len(conditions) == 0 {
		conditions = samples
	}
	sales := randomSales(100_000)
	for _, text := range conditions {
		if err := compare(sales, text); err != nil {
			log.Fatal(err)
		}
	}
}

func randomSales(rows int) *table {
	t := &table{names: []string{"price", "quantity", "discount", "region"}}
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []int64{1000, 10, 100, 8} {
		column := make([]int64, rows)
		for i := range column {
			column[i] = random.Int64N(limit)
		}
		t.columns = append(t.columns, column)
	}
	return t
}

func compare(t *table, text string) error {
	condition, err := t.parse(text)
	if err != nil {
		return err
	}
	native, module, err := t.compile(condition)
	if err != nil {
		return err
	}
	defer module.Close()
	got, nativeTime := t.time(native)
	want, closureTime := t.time(t.closures(condition))
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s: native code and closures disagree", text)
	}
	fmt.Printf("%s\n  %d rows: native %v, closures %v, %.1f times as fast\n",
		text, len(got), nativeTime, closureTime, float64(closureTime)/float64(nativeTime))
	return nil
}

// time returns the rows that f selects, and the least time that it takes.
func (t *table) time(f filter) ([]int32, time.Duration) {
	out, count, least := make([]int32, len(t.columns[0])), 0, time.Hour
	for range 20 {
		start := time.Now()
		count = f(out)
		least = min(least, time.Since(start))
	}
	return out[:count], least
}
