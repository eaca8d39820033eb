package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

const csmithHeaders = "-I/usr/include/csmith"

// stopwatch ends gcc's build of a program after a tenth of a second of CPU time. Nearly all of csmith's
// programs take a millisecond or never end.
const stopwatch = `#include <sys/time.h>
__attribute__((constructor)) static void start(void) {
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 100000}, 0);
}
`

var errEndless = errors.New("the program runs too long")

// campaign hands out seeds until enough programs have been compared.
type campaign struct {
	sync.Mutex
	next, wanted    int
	agreed, endless int
	failures        []error
}

// csmith checks that random C programs print the same, built by gcc and by ll2cmm and cmmc.
func (b *bench) csmith() error {
	if err := execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm"); err != nil {
		return err
	}
	if err := os.WriteFile(b.temporary("stopwatch.c"), []byte(stopwatch), 0o666); err != nil {
		return err
	}
	if err := execute("gcc", "-c", b.temporary("stopwatch.c"), "-o", b.temporary("stopwatch.o")); err != nil {
		return err
	}
	c := &campaign{next: b.seed, wanted: b.programs}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed, ok := c.take(); ok; seed, ok = c.take() {
				c.record(seed, b.checkSeed(seed))
			}
		})
	}
	workers.Wait()
	fmt.Fprintf(b.out, "csmith, seeds %d to %d: %d agree with gcc, %d fail, and %d were left out for running too long.\n",
		b.seed, c.next-1, c.agreed, len(c.failures), c.endless)
	b.failures = append(b.failures, c.failures...)
	return nil
}

func (c *campaign) take() (seed int, ok bool) {
	const mostFailures = 20
	c.Lock()
	defer c.Unlock()
	if c.wanted <= 0 || len(c.failures) >= mostFailures {
		return 0, false
	}
	c.wanted--
	c.next++
	return c.next - 1, true
}

func (c *campaign) record(seed int, err error) {
	c.Lock()
	defer c.Unlock()
	switch {
	case err == nil:
		c.agreed++
	case errors.Is(err, errEndless):
		c.endless++
		c.wanted++
	default:
		c.failures = append(c.failures, fmt.Errorf("csmith seed %d: %w", seed, err))
	}
}

// checkSeed leaves the files of a program that fails in the directory of -keep.
func (b *bench) checkSeed(seed int) error {
	dir := filepath.Join(cmp.Or(b.keep, b.scratch), "csmith-"+strconv.Itoa(seed))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	err := b.compareWithGCC(seed, dir)
	if err != nil && !errors.Is(err, errEndless) {
		return err
	}
	return cmp.Or(os.RemoveAll(dir), err)
}

func (b *bench) compareWithGCC(seed int, dir string) error {
	source, translation := filepath.Join(dir, "program.c"), filepath.Join(dir, "program.cmm")
	theirs, ours := filepath.Join(dir, "gcc"), filepath.Join(dir, "cmmc")
	generate := command("csmith", "--seed", strconv.Itoa(seed), "--output", "program.c")
	generate.Dir = dir // it leaves a file of its own there
	if _, _, err := measure.Run(generate); err != nil {
		return err
	}
	// Reordering lets gcc skip the unused functions of csmith's header.
	if err := execute("gcc", "-O0", "-w", "-ftoplevel-reorder", csmithHeaders, source, b.temporary("stopwatch.o"), "-o", theirs); err != nil {
		return err
	}
	want, err := command(theirs).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGPROF {
		return errEndless
	}
	if err != nil {
		return fmt.Errorf("gcc's build: %w", err)
	}
	if _, err := timed([]string{b.temporary("ll2cmm"), source, translation, csmithHeaders}, b.compileCommand("--verify", translation, "-o", ours))(); err != nil {
		return err
	}
	_, err = runPrinting(string(want), ours)
	return err
}
