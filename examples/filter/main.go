// Filter is a small query engine. It compiles a query to native code that filters, joins and groups Go slices.
//
//	go run ./examples/filter 'items.where(quantity < 10).by(status).sum(price * quantity)'
//
// A query is a table, followed by any of these steps in this order:
//
//	.join(table, key, itsKey)  pairs each row with the rows of another table that have its key
//	.where(condition)          keeps the rows for which the condition holds, and reads no null
//	.by(columns...)            gives a row for each group, and not one for all
//	.sum(numbers...)           adds sums to the count of each group; they skip nulls
//	.bitmap()                  gives a bit for each row, in place of groups
//
// The tables are those of randomSales. go test -bench . times queries beside Go that is written for each.
package main

import (
	"fmt"
	"log"
	"math/bits"
	"os"
	"time"

	"github.com/cmmc/cmmc"
)

var samples = []string{
	"items.where(price > 5000000 && quantity < 5 || status == 1).bitmap()",
	"items.where(shipped < 365).sum(price * discount, rebate)",
	"items.join(orders, order, id).where(quantity > 45).by(priority, status).sum(price)",
}

func main() {
	log.SetFlags(0)
	queries := os.Args[1:]
	if len(queries) == 0 {
		queries = samples
	}
	db := randomSales(1_000_000)
	for _, text := range queries {
		if err := show(db, text); err != nil {
			log.Fatal(err)
		}
	}
}

func show(db database, text string) error {
	start := time.Now()
	run, err := db.prepare(text, cmmc.AnyEngine)
	if err != nil {
		return err
	}
	compiled := time.Now()
	r, err := run()
	if err != nil {
		return err
	}
	fmt.Printf("%s\n  compiled in %v, and ran in %v\n", text, compiled.Sub(start), time.Since(compiled))
	if r.bitmap != nil {
		count := 0
		for _, word := range r.bitmap {
			count += bits.OnesCount64(word)
		}
		fmt.Printf("  %d rows match\n", count)
	}
	for _, row := range r.rows {
		fmt.Println(" ", row)
	}
	return nil
}
