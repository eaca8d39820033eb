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
	module := loadThreaded(queue)
	defer module.Close()
	open, _ := cmmc.Lookup[func()](module, "open")
	take, _ := cmmc.Lookup[func(context.Context) (int, error)](module, "take")
	open()

	brief, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(take(brief))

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
