module github.com/cmmc/cmmc

go 1.26
