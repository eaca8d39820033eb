package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"

	"github.com/cmmc/cmmc"
)

const replFile = "stdin"

// repl compiles each form to a module of its own, and adds that to a running program.
type repl struct {
	*compiler
	loaded []*cmmc.Module             // the newest first
	homes  map[*function]*cmmc.Module // of the shortcuts
}

func runREPL(options *cmmc.Options) error {
	c, main := newCompiler(options)
	r := &repl{compiler: c, homes: map[*function]*cmmc.Module{}}
	if err := r.load(session, main); err != nil {
		return err
	}
	if err := r.run("scheme_start"); err != nil {
		return err
	}
	intern, err := cmmc.Lookup[func(string) int64](r.loaded[0], "scheme_intern")
	if err != nil {
		return err
	}
	c.intern, c.top = intern, newScope(c.prelude)
	return r.readForms(bufio.NewReader(os.Stdin))
}

// readForms gathers lines until they hold whole forms.
func (r *repl) readForms(input *bufio.Reader) error {
	text, firstLine := "", 1
	for lines := 1; ; lines++ {
		prompt(text)
		line, readErr := input.ReadString('\n')
		text += line
		var forms []*datum
		err := catchRefusal(replFile, "", func() { forms = readFrom(replFile, firstLine, text) })
		if errors.Is(err, errUnfinished) && readErr == nil {
			continue
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		for _, form := range forms {
			if err := r.evaluate(form); err != nil {
				return err
			}
		}
		text, firstLine = "", lines+1
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

func prompt(unfinished string) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 && unfinished == "" {
		fmt.Print("> ")
	}
}

// evaluate returns an error only if the program has ended.
func (r *repl) evaluate(form *datum) error {
	main := newMain(form.pos)
	r.depth = 0
	if err := catchRefusal(replFile, "", func() { r.file([]*datum{form}, r.top, main) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return nil
	}
	replacements, shortcut := r.retireShortcuts(main), addShortcut(main)
	if err := r.load(addition, main); err != nil {
		return err
	}
	if shortcut != nil {
		r.homes[shortcut] = r.loaded[0]
	}
	for old, fn := range replacements {
		if err := r.homes[old].Replace(r.codeName(old), r.loaded[0], r.codeName(fn)); err != nil {
			return err
		}
	}
	return r.run("scheme_main")
}

func (r *repl) codeName(fn *function) string { return r.names[role{fn.variable, "code"}] }

// run calls a procedure of the newest module. Control-C raises an error in that call.
func (r *repl) run(entry string) error {
	call, err := cmmc.Lookup[func(context.Context) error](r.loaded[0], entry)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := call(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func (r *repl) load(kind product, main *function) error {
	built, err := r.generate(kind, finish(main))
	if err != nil {
		return err
	}
	options := *r.options
	options.Imports = r.loaded
	module, err := cmmc.Load(built, &options)
	r.loaded = slices.Insert(r.loaded, 0, module)
	return err
}
