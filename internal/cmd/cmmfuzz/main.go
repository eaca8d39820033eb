// Cmmfuzz checks that the interpreter and compiled code agree on random programs. It shrinks the
// first failure of each kind to a file, and exits with status 1 if there was any.
//
//	go run ./internal/cmd/cmmfuzz -n 200000
//	go run ./internal/cmd/cmmfuzz -target arm64 -for 10m
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var (
	target   = flag.String("target", runtime.GOARCH, "amd64 or arm64; another machine's code runs under qemu")
	through  = flag.String("through", "", "compare with C or LLVM IR instead, built by this toolchain: tcc, gcc, clang, llvm, ubsan or riscv64")
	first    = flag.Uint64("seed", 1, "the first seed")
	count    = flag.Uint64("n", 0, "how many programs to check; 0 is no limit")
	duration = flag.Duration("for", 0, "how long to go on; 0 is no limit")
	jobs     = flag.Int("j", runtime.NumCPU(), "programs to check at once")
	dir      = flag.String("o", ".", "the directory for shrunk programs")
	kinds    = flag.Int("kinds", 5, "stop after this many kinds of failure")
	show     = flag.Bool("print", false, "print the program of the first seed, and do nothing else")
	serve    = flag.Bool("serve", false, "be a worker of another cmmfuzz")
)

func main() {
	flag.Parse()
	var err error
	switch {
	case *show:
		fmt.Print(randprog.Generate(*first).Source())
	case *serve:
		debug.SetGCPercent(1000) // the heap is small, and short-lived
		err = differ.Serve(os.Stdin, os.Stdout)
	default:
		err = fuzz()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cmmfuzz:", err)
		os.Exit(1)
	}
}

// maxFailures ends a run in which one fault spoils most programs.
const maxFailures = 100

// campaign is the state that the jobs share.
type campaign struct {
	taken, checked, failed atomic.Uint64
	stop                   context.CancelFunc

	mu    sync.Mutex
	kinds map[string]bool
}

func fuzz() error {
	chain := slices.IndexFunc(testenv.Toolchains, func(c testenv.Toolchain) bool { return c.Name == *through })
	if chain < 0 && *through != "" {
		return fmt.Errorf("unknown toolchain %q", *through)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*dir, 0o777); err != nil {
		return err
	}
	temporary, err := os.MkdirTemp("", "cmmfuzz")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporary) }()
	emulated, err := emulatedWorker(temporary)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if *duration != 0 {
		time.AfterFunc(*duration, stop)
	}

	c, start := &campaign{stop: stop, kinds: map[string]bool{}}, time.Now()
	var group sync.WaitGroup
	for range *jobs {
		group.Go(func() {
			if chain >= 0 {
				c.work(ctx, differ.Emitted(testenv.Toolchains[chain]))
				return
			}
			compiler, runner := &differ.Worker{Command: []string{self, "-serve"}}, &differ.Worker{Command: emulated}
			defer compiler.Stop()
			defer runner.Stop()
			c.work(ctx, differ.Isolated(*target, compiler, runner))
		})
	}
	group.Wait()
	fmt.Printf("%s: %d programs from seed %d in %s, %d failed\n",
		*target, c.checked.Load(), *first, time.Since(start).Round(time.Second), c.failed.Load())
	if c.failed.Load() != 0 {
		return errors.New("the ways to run a program disagree")
	}
	return nil
}

// emulatedWorker builds this command for the target, and returns the command line that runs it.
func emulatedWorker(dir string) ([]string, error) {
	if *target == runtime.GOARCH {
		return nil, nil
	}
	info, _ := debug.ReadBuildInfo()
	worker := filepath.Join(dir, "worker")
	build := exec.Command("go", "build", "-trimpath", "-o", worker, info.Path)
	build.Env, build.Stderr = append(os.Environ(), "GOARCH="+*target), os.Stderr
	return append(testenv.Emulator(*target), worker, "-serve"), build.Run()
}

func (c *campaign) work(ctx context.Context, check differ.Checker) {
	for ctx.Err() == nil {
		n := c.taken.Add(1)
		if *count != 0 && n > *count {
			return
		}
		seed := *first + n - 1
		failure := check.Seed(seed)
		c.checked.Add(1)
		if failure == nil {
			continue
		}
		if c.failed.Add(1) >= maxFailures {
			c.stop()
		}
		fmt.Printf("seed %d: %.300s\n", seed, failure)
		if c.isNew(failure) {
			path := filepath.Join(*dir, fmt.Sprintf("failure-%s-%d.cmm", *target, seed))
			if err := os.WriteFile(path, []byte(check.Shrink(seed, failure)), 0o666); err != nil {
				path = err.Error()
			}
			fmt.Printf("seed %d: shrunk: %s\n", seed, path)
		}
	}
}

func (c *campaign) isNew(failure *differ.Failure) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.kinds[failure.Kind()]
	c.kinds[failure.Kind()] = true
	if len(c.kinds) >= *kinds {
		c.stop()
	}
	return !known
}
