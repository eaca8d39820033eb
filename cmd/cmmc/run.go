package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cmmc/cmmc"
)

func runCommand() *cobra.Command {
	var s settings
	c := s.newCommand("run [flags] FILE.cmm... [-- ARGS]", "Compile in memory, call main, and exit with its result")
	interpret := c.Flags().Bool("interpret", false, "run without generating code")
	s.addProfileFlags(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		files := args
		if dash := c.ArgsLenAtDash(); dash >= 0 {
			files = args[:dash]
		}
		if len(files) == 0 {
			return errNoFiles
		}
		if s.Target != defaultTarget() {
			return fmt.Errorf("cannot run %s code on this %s machine", s.Target, runtime.GOARCH)
		}
		if s.GHC {
			return errGHCProgram
		}
		argv := append([]string{files[0]}, args[len(files):]...)
		m, err := s.parse(files)
		if err != nil {
			return failed(err)
		}
		if !*interpret {
			err := cmmc.Exec(m, &s.Options, argv)
			if !errors.Is(err, errors.ErrUnsupported) { // or else only the interpreter can run it here
				return failed(err)
			}
		}
		status, err := cmmc.Interpret(m, &s.Options, argv)
		if fault, ok := errors.AsType[*cmmc.Fault](err); ok {
			fmt.Fprintln(os.Stderr, strings.Replace(fault.Error(), fault.Reason, "error: "+fault.Reason, 1))
			return exitStatus(statusWrongProgram)
		}
		if err != nil {
			return failed(err)
		}
		return exitStatus(status)
	}
	return c
}

func checkCommand() *cobra.Command {
	var s settings
	c := s.newCommand("check [flags] FILE.cmm...", "Report a program's mistakes, and write nothing")
	c.RunE = func(_ *cobra.Command, files []string) error {
		m, err := s.parse(files)
		if err != nil {
			return failed(err)
		}
		// Some mistakes show only as code is generated, and none of them needs the optimiser.
		s.Unoptimized = s.Unoptimized || s.Dump == nil && !s.Verify && !s.remarks
		_, err = cmmc.Object(m, &s.Options)
		return failed(err)
	}
	return c
}
