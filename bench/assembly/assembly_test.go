package assembly

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/golang/snappy"
	"gonum.org/v1/gonum/floats"

	"github.com/cmmc/cmmc/examples/kernels"
)

var sizes = []int{8, 64, 1 << 10, 64 << 10}

// compare times short bursts of calls in turn, so that both meet the same machine, and reports the medians.
func compare(b *testing.B, size int, ours, theirs func(calls int)) {
	b.Run(fmt.Sprint(size), func(b *testing.B) {
		calls := 1 + 200_000/(size+100)
		var times [2][]time.Duration
		for b.Loop() {
			for i, burst := range []func(int){ours, theirs} {
				start := time.Now()
				burst(calls)
				times[i] = append(times[i], time.Since(start))
			}
		}
		median := func(i int) float64 {
			slices.Sort(times[i])
			return float64(times[i][len(times[i])/2]) / float64(calls)
		}
		b.ReportMetric(median(0), "ns/op")
		b.ReportMetric(median(1), "peer-ns/op")
		b.ReportMetric(median(1)/median(0), "speed")
	})
}

// text is Go's own source, which compresses as text does.
func text(t testing.TB, size int) []byte {
	source, err := os.ReadFile(filepath.Join(goRoot(t), "src", "net", "http", "server.go"))
	if err != nil {
		t.Fatal(err)
	}
	return source[:size]
}

func goRoot(t testing.TB) string {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(bytes.TrimSpace(root))
}

func numbers(count int) []float64 {
	r, list := rand.New(rand.NewPCG(1, uint64(count))), make([]float64, count)
	for i := range list {
		list[i] = r.Float64()
	}
	return list
}

var (
	index int
	hash  uint64
	sum   float64
)

func BenchmarkIndexByte(b *testing.B) {
	for _, size := range sizes {
		data := append(make([]byte, size-1), 1)
		compare(b, size, func(calls int) {
			for range calls {
				index = kernels.IndexByte(data, 1)
			}
		}, func(calls int) {
			for range calls {
				index = bytes.IndexByte(data, 1)
			}
		})
	}
}

func BenchmarkHash(b *testing.B) {
	for _, size := range sizes {
		data := text(b, size)
		compare(b, size, func(calls int) {
			for range calls {
				hash = kernels.Hash(data)
			}
		}, func(calls int) {
			for range calls {
				hash = xxhash.Sum64(data)
			}
		})
	}
}

func BenchmarkDot(b *testing.B) {
	for _, size := range sizes {
		x, y := numbers(size/8), numbers(size/8)
		compare(b, size, func(calls int) {
			for range calls {
				sum = kernels.Dot(x, y)
			}
		}, func(calls int) {
			for range calls {
				sum = floats.Dot(x, y)
			}
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, size := range sizes {
		block, room := snappy.Encode(nil, text(b, size)), make([]byte, size)
		compare(b, size, func(calls int) {
			for range calls {
				room, _ = kernels.Decode(room, block)
			}
		}, func(calls int) {
			for range calls {
				room, _ = snappy.Decode(room, block)
			}
		})
	}
}

func TestThePeersAgree(t *testing.T) {
	source := text(t, 64<<10)
	for size := 0; size <= len(source); size += 1 + size/64 {
		data, x := source[:size], numbers(size/8)
		decoded, err := kernels.Decode(nil, snappy.Encode(nil, data))
		if err != nil || !bytes.Equal(decoded, data) || kernels.Hash(data) != xxhash.Sum64(data) ||
			kernels.IndexByte(data, '{') != bytes.IndexByte(data, '{') || math.Abs(kernels.Dot(x, x)-floats.Dot(x, x)) > 1e-9 {
			t.Fatalf("they differ on %d bytes", size)
		}
	}
}
