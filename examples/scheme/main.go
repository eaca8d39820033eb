// Scheme compiles a small Scheme to machine code with cmmc. See README.md.
//
//	scheme                               read, compile and run forms
//	scheme FILE                          run it
//	scheme -o OUT [-target arm64] FILE   write an executable
//	scheme -o OUT -shared FILE           write a shared library
//	scheme -c FILE                       print it as C, for another machine
//	scheme -cmm FILE, scheme -S FILE     print its Cmm, or its machine code
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	_ "github.com/cmmc/cmmc/libc" // compiled programs call C
)

const preludeFile = "<prelude.scm>"

// builtIn is a place that traces leave out.
var builtIn = cmm.Position{File: preludeFile, Line: 1, Column: 1}

//go:embed prelude.scm
var preludeText string

//go:embed runtime.cmm
var runtimeText string

var (
	output   = flag.String("o", "", "write an executable to this `file`, and do not run it")
	shared   = flag.Bool("shared", false, "with -o, write a shared library of the exported procedures")
	showCmm  = flag.Bool("cmm", false, "print the program as Cmm")
	showC    = flag.Bool("c", false, "print the program and its runtime as C")
	showCode = flag.Bool("S", false, "print the program as assembly code")
)

func main() {
	var options cmmc.Options
	flag.StringVar(&options.Target, "target", "", "the `architecture` of the executable: amd64 or arm64")
	flag.BoolVar(&options.Debug, "g", false, "describe the code to debuggers and profilers")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: scheme [flags] [FILE]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *showC {
		options.Defines = []string{"NO_SIGNALS"} // the runtime has none in C
	}
	var err error
	switch {
	case flag.NArg() == 1 && (!*shared || *output != ""):
		err = run(flag.Arg(0), &options)
	case flag.NArg() == 0 && *output == "" && !*shared && !*showCmm && !*showC && !*showCode:
		err = runREPL(&options)
	default:
		flag.Usage()
		os.Exit(2)
	}
	if status, exited := errors.AsType[cmmc.ExitError](err); exited {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(file string, options *cmmc.Options) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	kind, link := executable, cmmc.Executable
	if *shared {
		kind, link = library, cmmc.SharedLibrary
	}
	module, err := compile(kind, file, string(text), options)
	switch {
	case err != nil:
		return err
	case *showCmm:
		_, err := fmt.Print(module)
		return err
	case *showC:
		source, err := cmmc.C(module, options)
		fmt.Printf("%s", source)
		return err
	case *showCode:
		listing, err := cmmc.Listing(module, options)
		fmt.Printf("%s", listing)
		return err
	case *output == "":
		return cmmc.Exec(module, options, []string{file})
	}
	linked, err := link(module, options)
	if err != nil {
		return err
	}
	return os.WriteFile(*output, linked, 0o777)
}

func newMain(pos cmm.Position) *function {
	main := &function{pos: pos, body: letrec(pos, sequence(pos, literal(pos, unspecifiedValue)))}
	return main.bind(&variable{name: "top level"})
}

// finish takes main's last form out of tail position, so that it shows in traces.
func finish(main *function) *function {
	result := &variable{}
	main.body = &node{kind: letNode, pos: main.pos, variable: result, operands: []*node{
		main.body, reference(main.pos, result),
	}}
	convertClosures(main)
	return main
}

// newCompiler also returns a main that starts with the prelude.
func newCompiler(options *cmmc.Options) (*compiler, *function) {
	core := newScope(nil)
	for keyword := range keywords {
		core.meanings[identifier{text: keyword}] = meaning{keyword: keyword}
	}
	c := &compiler{options: options, prelude: newScope(core), names: map[role]string{}}
	main := newMain(builtIn)
	c.file(readFrom(preludeFile, 1, preludeText+primitiveDefinitions()), c.prelude, main)
	return c, main
}

func compile(kind product, file, text string, options *cmmc.Options) (*cmm.Module, error) {
	c, main := newCompiler(options)
	main.pos.File = file
	if err := catchRefusal(file, text, func() { c.file(readFrom(file, 1, text), newScope(c.prelude), main) }); err != nil {
		return nil, err
	}
	return c.generate(kind, finish(main))
}

// catchRefusal returns the error of a refuseIf. It quotes the line, if it has the text of the file.
func catchRefusal(file, text string, work func()) (err error) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case refusal:
			if problem.File == file && text != "" {
				problem.SourceLine = strings.TrimSuffix(strings.Split(text, "\n")[problem.Line-1], "\r")
			}
			err = problem
		default:
			panic(problem)
		}
	}()
	work()
	return nil
}
