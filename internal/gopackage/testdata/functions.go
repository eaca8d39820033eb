package main

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

func main() {
	println(Widen(-3, 0xffff, true, -2))
	r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, z, w := Many("a", "bb", "ccc", "dddd", "eeeee", "ffffff", 1, 2)
	println(r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, int(z), int(w))
	println(Quotient(-7, 2), recovered(func() { Quotient(1, 0) }))
	letters := [32]byte([]byte("abcdefghijklmnopqrstuvwxyz012345"))
	Pack(&letters, 0x80f00111)
	println(string(letters[:8]))
	checkFMA()
	checkBlocks()
	go Forever(0)
	checkManyAtOnce()
	println(whileCollecting(1), whileCollecting(0))
}

func recovered(f func()) (message string) {
	defer func() { message, _ = recover().(string) }()
	f()
	return ""
}

func checkFMA() {
	r := rand.New(rand.NewPCG(1, 2))
	number := func() float64 {
		exponents := []uint64{0, 1, 2, 500, 511, 1000, 1022, 1023, 1024, 1075, 1535, 2046, 2047, r.Uint64N(2048)}
		fractions := []uint64{0, 1, 1<<52 - 1, 1 << r.UintN(52), r.Uint64() >> 12, r.Uint64() >> 40 << 28}
		return math.Float64frombits(r.Uint64()<<63 | exponents[r.IntN(len(exponents))]<<52 | fractions[r.IntN(len(fractions))])
	}
	for i := range 30000 {
		x, y, z := number(), number(), number()
		if i%3 == 0 {
			z = math.Ldexp(-x*y, r.IntN(3)*(r.IntN(120)-60))
		}
		if got, want := FMA(x, y, z), math.FMA(x, y, z); math.Float64bits(got) != math.Float64bits(want) && (got == got || want == want) {
			println("FMA", x, y, z, got, want)
		}
		// The product is halfway between two floats, or near that, and the addend decides.
		a, b := float32(1<<12+2*r.IntN(1000)+1), float32(1<<12+r.IntN(1000))
		c := float32(math.Ldexp(r.NormFloat64(), -r.IntN(60)))
		exact := new(big.Float).SetPrec(200).SetFloat64(float64(a) * float64(b))
		if want, _ := exact.Add(exact, big.NewFloat(float64(c))).Float32(); FMA32(a, b, c) != want {
			println("FMA32", a, b, c)
		}
	}
}

func checkBlocks() {
	original := []byte("The quick brown fox jumps over the lazy dog, and then over the \xff\x80 fence.")
	for n := range 40 {
		for to := range 25 {
			got, want := bytes.Clone(original), bytes.Clone(original)
			Move(got, to, 12, n)
			copy(want[to:], want[12:][:n])
			if !bytes.Equal(got, want) || int(Compare(got, original)) != bytes.Compare(got, original) {
				println("Move or Compare", to, n)
			}
		}
	}
}

// checkManyAtOnce has several goroutines meet collections in a function that has no frame.
func checkManyAtOnce() {
	var workers sync.WaitGroup
	var collections atomic.Int32
	for worker := range uint64(4) {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for collections.Load() < 10 {
				deepen(32)
				var counts [4]uint64
				if last := Count(&counts, worker, 1<<18); last != worker+1<<18 || counts[3] != 1<<16 {
					println("Count", worker, last, counts[3])
				}
			}
		}()
	}
	for collections.Add(1) < 10 {
		runtime.GC()
	}
	workers.Wait()
}

// deepen makes the stack so large that the collector would like to shrink it.
func deepen(levels int) byte {
	var room [4096]byte
	if levels > 0 {
		room[levels] = deepen(levels - 1)
	}
	return room[levels/2]
}

// whileCollecting would never end if Spin stalled the collector.
func whileCollecting(divisor int) string {
	state, outcome := new(uint32), make(chan string)
	go func() {
		deepen(256)
		outcome <- recovered(func() {
			var counts [8]uint64
			rounds, inFrame, x := Spin(state, &counts, divisor)
			if inFrame == rounds && x == float64(rounds) && counts[7] == rounds/8 {
				panic("counted")
			}
		})
	}()
	for atomic.LoadUint32(state) == 0 {
		runtime.Gosched()
	}
	for range 3 {
		runtime.GC()
	}
	traces := make([]byte, 1<<16)
	_, callers, _ := bytes.Cut(traces[:runtime.Stack(traces, true)], []byte("Spin("))
	atomic.StoreUint32(state, 2)
	if !bytes.Contains(callers, []byte("main.recovered")) {
		return string(traces)
	}
	return <-outcome
}
