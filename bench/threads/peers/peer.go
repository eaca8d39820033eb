//go:build ignore

// Command peer runs one workload of ../README.md on goroutines: peer WORKLOAD N.
package main

import (
	"fmt"
	"iter"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

func switches(n int) (sum int) {
	next, stop := iter.Pull(func(give func(int) bool) {
		for i := 1; i <= n && give(i); i++ {
		}
	})
	defer stop()
	for v, ok := next(); ok; v, ok = next() {
		sum += v
	}
	return sum
}

func yield(n int) int {
	var total atomic.Int64
	var done sync.WaitGroup
	done.Add(10000)
	for id := 1; id <= 10000; id++ {
		go func() {
			sum := 0
			for range n {
				runtime.Gosched()
				sum += id
			}
			total.Add(int64(sum))
			done.Done()
		}()
	}
	done.Wait()
	return int(total.Load())
}

func ring(n int) int {
	var box [503]chan int
	for i := range box {
		box[i] = make(chan int)
	}
	done := make(chan int)
	for i := range box {
		go func(in, out chan int) {
			for t := <-in; t != 0; t = <-in {
				out <- t - 1
			}
			done <- i + 1
		}(box[i], box[(i+1)%503])
	}
	box[0] <- n
	return <-done
}

func spawn(n int) int {
	var total atomic.Int64
	var started, done sync.WaitGroup
	started.Add(n)
	done.Add(n)
	gate := make(chan struct{})
	for id := 1; id <= n; id++ {
		go func() {
			started.Done()
			<-gate
			total.Add(int64(id))
			done.Done()
		}()
	}
	started.Wait()
	close(gate)
	done.Wait()
	return int(total.Load())
}

func sky(parent chan<- int, first, size int) {
	if size <= 1 {
		parent <- first
		return
	}
	c, sum := make(chan int, 10), 0
	for i := range 10 {
		go sky(c, first+i*(size/10), size/10)
	}
	for range 10 {
		sum += <-c
	}
	parent <- sum
}

func skynet(n int) int {
	c := make(chan int)
	go sky(c, 0, n)
	return <-c
}

func down(n int) int {
	if n == 0 {
		return 0
	}
	return (3*down(n-1) + n) & 0x3fffffff
}

func deep(n int) int {
	c := make(chan int)
	go func() { c <- down(n) }()
	return <-c
}

type tree struct {
	l, r *tree
	v    int
}

func build(v, d int) *tree {
	if d == 0 {
		return &tree{nil, nil, v}
	}
	return &tree{build(2*v, d-1), build(2*v+1, d-1), v}
}

func (t *tree) sum() int {
	if t.l == nil {
		return t.v
	}
	return t.v + t.l.sum() + t.r.sum()
}

func trees(n int) int {
	sum := build(1, n+1).sum()
	long := build(1, n)
	for d := 4; d <= n; d += 2 {
		for i := 1; i <= 1<<(n-d+4); i++ {
			sum += build(i, d).sum()
		}
	}
	return sum + long.sum()
}

func main() {
	workloads := map[string]func(int) int{"switch": switches, "yield": yield,
		"ring": ring, "spawn": spawn, "skynet": skynet, "deep": deep, "trees": trees}
	if len(os.Args) == 3 {
		n, err := strconv.Atoi(os.Args[2])
		if run := workloads[os.Args[1]]; run != nil && err == nil && n >= 0 {
			fmt.Println(run(n))
			return
		}
	}
	fmt.Fprintln(os.Stderr, "usage: peer-go switch|yield|ring|spawn|skynet|deep|trees N")
	os.Exit(2)
}
