module github.com/cmmc/cmmc/bench

go 1.26.0

replace github.com/cmmc/cmmc => ../

require (
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/cmmc/cmmc v0.0.0
	github.com/golang/snappy v1.0.0
	github.com/tetratelabs/wazero v1.12.0
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/google/go-cmp v0.7.0 // indirect
	github.com/twitchyliquid64/golang-asm v0.15.1 // indirect
	golang.org/x/sys v0.50.0 // indirect
)
