//go:build linux

package cmmc_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/cmmc/cmmc"
)

// loadThreaded starts a threaded program, or adds to the one that it imports.
func loadThreaded(text string, imports ...*cmmc.Module) *cmmc.Module {
	program, err := cmmc.Parse(nil, cmmc.Source{Name: "threads.cmm", Text: "#include \"Threads.h\"\n" + text})
	if err != nil {
		log.Fatal(err)
	}
	module, err := cmmc.Load(program, &cmmc.Options{Imports: imports})
	if err != nil {
		log.Fatal(err)
	}
	return module
}

const queue = `
	section "bss" { queue: W_; }
	open() {
		(P_ channel) = call channel_new_word(0);
		W_[queue] = channel;
		jump gc_add_roots(queue, 1);
	}
	take() {
		(W_ value, W_ status) = call channel_take(P_[queue]);
		return (value);
	}`

// A call of threaded code waits until its context ends, or until code that was added later wakes it.
func ExampleLoad_threads() {
	module := loadThreaded(queue) // by Parse and Load
	defer module.Close()
	open, _ := cmmc.Lookup[func()](module, "open")
	take, _ := cmmc.Lookup[func(context.Context) (int, error)](module, "take")
	open()

	brief, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(take(brief)) // waits for a channel of the module's, until the context ends

	added := loadThreaded(`
		count(W_ n) { call channel_put(P_[queue], n); jump count(n + 1); }
		run() { call thread_fork(count, 41); return (); }`, module)
	run, _ := cmmc.Lookup[func()](added, "run")
	run()
	fmt.Println(take(context.Background()))
	fmt.Println(take(context.Background()))
	// Output:
	// 0 context deadline exceeded
	// 41 <nil>
	// 42 <nil>
}

// A REPL defines a procedure again. The caller that was loaded earlier then reaches the new one.
func ExampleModule_Replace_threads() {
	module := loadThreaded(`
		price(W_ n) replaceable { return (n * 5); }
		total(W_ n) { (n) = call price(n); return (n + 1); }`)
	defer module.Close()
	total, _ := cmmc.Lookup[func(int) int](module, "total")
	fmt.Println(total(2)) // 11

	added := loadThreaded(`price(W_ n) { return (n * 7); }`, module)
	if err := module.Replace("price", added, "price"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total(2)) // 15
	// Output:
	// 11
	// 15
}
