module github.com/cmmc/cmmc/bench

go 1.26

replace github.com/cmmc/cmmc => ../
