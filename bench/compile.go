package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// contender is a way to compile a program. Its ratio is taken to the contender named by against.
type contender struct {
	name, against string
	job           measure.Job
}

func (b *bench) compile() error {
	fmt.Fprintf(b.out, "\nWhole processes, the least of %d runs. Each ratio is a peer's time over cmmc's.\n", b.runs)
	for _, program := range [...]struct {
		name       string
		contenders func() ([]contender, error)
	}{
		{"genprog -procs 400 -stmts 40", b.largeProgram},
		{"ten lines, compiled and run", b.smallProgram},
		{"one threaded line, compiled", b.threadedProgram},
	} {
		if !b.only.MatchString(program.name) {
			continue
		}
		contenders, err := program.contenders()
		if err != nil {
			return err
		}
		b.compare(program.name, contenders)
	}
	return nil
}

func (b *bench) largeProgram() ([]contender, error) {
	cmm, c, out := b.temporary("large.cmm"), b.temporary("large.c"), b.temporary("large.o")
	if err := errors.Join(b.genprog(cmm, 400, 40), b.genprog(c, 400, 40)); err != nil {
		return nil, err
	}
	var contenders []contender
	for _, flags := range [...]string{"-O2 -c", "-O2 -S", "-O0 -c"} {
		contenders = append(contenders,
			contender{"cmmc " + flags, "", timed(b.compileCommand(append(strings.Fields(flags), cmm, "-o", out)...))})
	}
	for _, peer := range b.selected("ghc", "gcc", "tcc") {
		switch peer {
		case "ghc":
			job := timed([]string{peer, "-O2", "-fforce-recomp", "-c", cmm, "-o", out})
			contenders = append(contenders, contender{"ghc -O2 -c", "cmmc -O2 -c", job}, contender{"ghc -O2 -c", "cmmc -O2 -S", nil})
		case "gcc":
			contenders = append(contenders,
				contender{"gcc -O2 -c", "cmmc -O2 -c", timed([]string{peer, "-O2", "-w", "-c", c, "-o", out})})
		case "tcc":
			contenders = append(contenders, contender{"tcc -c", "cmmc -O0 -c", timed([]string{peer, "-c", c, "-o", out})})
		}
	}
	return contenders, nil
}

func (b *bench) smallProgram() ([]contender, error) {
	program := b.temporary("small")
	contenders := []contender{{"cmmc", "", timed(b.compileCommand("small/sum.cmm", "-o", program), []string{program})}}
	contenders = append(contenders, contender{"cmmc run", "", timed([]string{b.cmmc, "run", "small/sum.cmm"})})
	for _, peer := range b.selected("gcc", "clang") {
		contenders = append(contenders, contender{peer + " -O2", "cmmc",
			timed([]string{peer, "-O2", "small/sum.c", "-o", program}, []string{program})}, contender{peer + " -O2", "cmmc run", nil})
	}
	return contenders, nil
}

// threadedProgram compiles with the runtime in the cache, and with an empty cache.
func (b *bench) threadedProgram() ([]contender, error) {
	program, warm, cold := b.temporary("hello"), b.temporary("warm-cache"), b.temporary("cold-cache")
	compile := func(cache string) measure.Job {
		return func() (measure.Cost, error) {
			cmd := command(b.compileCommand("small/hello.cmm", "-o", program)...)
			cmd.Env = append(cmd.Environ(), "CMMC_CACHE="+cache)
			_, cost, err := measure.Run(cmd)
			return cost, errors.Join(err, os.RemoveAll(cold))
		}
	}
	if _, err := compile(warm)(); err != nil {
		return nil, err
	}
	contenders := []contender{{"cmmc, warm cache", "", compile(warm)}, {"cmmc, cold cache", "", compile(cold)}}
	for _, peer := range b.selected("gcc", "clang") {
		contenders = append(contenders,
			contender{peer + " -O2", "cmmc, warm cache", timed([]string{peer, "-O2", "-pthread", "small/hello.c", "-o", program})},
			contender{peer + " -O2", "cmmc, cold cache", nil})
	}
	return contenders, nil
}

// compare prints a table of the contenders. One with no job shares the time of its namesake.
func (b *bench) compare(title string, contenders []contender) {
	var names []string
	var jobs []measure.Job
	for _, c := range contenders {
		if c.job != nil {
			names, jobs = append(names, c.name), append(jobs, c.job)
		}
	}
	costs := map[string]measure.Cost{}
	for i, result := range measure.Race(b.runs, jobs...) {
		if b.succeeded(result.Err) {
			costs[names[i]] = result.Cost
		}
	}
	table := measure.NewTable(b.out, title, "wall ms", "CPU ms", "MiB", "compared with", "wall ratio", "CPU ratio")
	for _, c := range contenders {
		cost, ok := costs[c.name]
		if !ok {
			continue
		}
		row := []string{c.name, measure.Number(1e3*cost.Wall.Seconds(), 1),
			measure.Number(1e3*cost.CPU.Seconds(), 1), cost.Mebibytes()}
		if ours, ok := costs[c.against]; ok {
			row = append(row, c.against, measure.Ratio(cost.Wall, ours.Wall), measure.Ratio(cost.CPU, ours.CPU))
		}
		table.Row(row...)
	}
}

// genprog writes a generated program, in the language that the file's name gives.
func (b *bench) genprog(file string, procs, statements int) error {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	language := file[strings.LastIndex(file, ".")+1:]
	cmd := command("go", "run", "./genprog", "-procs", strconv.Itoa(procs),
		"-stmts", strconv.Itoa(statements), "-lang", language)
	cmd.Stdout = out
	_, _, err = measure.Run(cmd)
	return errors.Join(err, out.Close())
}
