package main

import "testing"

func TestNativeAgreesWithClosures(t *testing.T) {
	sales := randomSales(1000)
	for _, text := range append(samples, "1 < 2", "price <= quantity + 300", "0 - price >= 0 - 10", "region != quantity") {
		if err := compare(sales, text); err != nil {
			t.Error(err)
		}
	}
}

func TestBadConditions(t *testing.T) {
	for _, text := range []string{"", "price", "cost > 1", "price > 1.5", "price / 2 > 1", "!price", "price > 1 > 2"} {
		if compare(randomSales(1), text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
