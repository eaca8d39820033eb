// Scheme compiles a small Scheme to machine code with cmmc. See README.md.
//
//	scheme FILE                          run it
//	scheme -o OUT [-target arm64] FILE   write an executable
//	scheme -cmm FILE, scheme -S FILE     print its Cmm, or its machine code
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	_ "github.com/cmmc/cmmc/libc" // compiled programs call C
)

const preludeFile = "<prelude.scm>"

//go:embed prelude.scm
var preludeText string

//go:embed runtime.cmm
var runtimeText string

var (
	output   = flag.String("o", "", "write an executable to this `file`, and do not run it")
	showCmm  = flag.Bool("cmm", false, "print the program as Cmm")
	showCode = flag.Bool("S", false, "print the program as assembly code")
)

func main() {
	var options cmmc.Options
	flag.StringVar(&options.Target, "target", "", "the `architecture` of the executable: amd64 or arm64")
	flag.BoolVar(&options.Debug, "g", false, "describe the code to debuggers and profilers")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: scheme [flags] FILE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), &options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(file string, options *cmmc.Options) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	module, err := compile(file, string(text), options)
	switch {
	case err != nil:
		return err
	case *showCmm:
		_, err := fmt.Print(module)
		return err
	case *showCode:
		listing, err := cmmc.Listing(module, options)
		fmt.Printf("%s", listing)
		return err
	case *output == "":
		return cmmc.Exec(module, options, []string{file})
	}
	executable, err := cmmc.Executable(module, options)
	if err != nil {
		return err
	}
	return os.WriteFile(*output, executable, 0o777)
}

func compile(file, text string, options *cmmc.Options) (_ *cmm.Module, err error) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case cmm.Diagnostic: // from refuseIf
			if problem.File == file {
				problem.SourceLine = strings.TrimSuffix(strings.Split(text, "\n")[problem.Line-1], "\r")
			}
			err = cmm.Diagnostics{problem}
		default:
			panic(problem)
		}
	}()
	start := cmm.Position{File: file, Line: 1, Column: 1}
	main := &function{pos: start, body: letrec(start, sequence(start, literal(start, unspecifiedValue)))}
	main.bind(&variable{name: "main"})

	core := newScope(nil)
	for keyword := range keywords {
		core.meanings[identifier{text: keyword}] = meaning{keyword: keyword}
	}
	prelude, x := newScope(core), &expander{}
	fileName := &datum{kind: stringDatum, name: identifier{text: file}}
	prelude.meanings[identifier{text: "%file"}] = meaning{variable: &variable{global: true, library: true, constant: fileName}}
	x.file(read(preludeFile, preludeText+primitiveDefinitions()), prelude, main)
	x.file(read(file, text), newScope(prelude), main)
	convertClosures(main)

	options.Defines = representation()
	runtime, err := cmmc.Parse(options, cmmc.Source{Name: "runtime.cmm", Text: runtimeText})
	if err != nil {
		return nil, err
	}
	return generate(runtime, main, prelude)
}
