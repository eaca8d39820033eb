package main

import "testing"

func TestEachKindOfCallCounts(t *testing.T) {
	if err := measure(t.Output(), 1000); err != nil {
		t.Fatal(err)
	}
}
