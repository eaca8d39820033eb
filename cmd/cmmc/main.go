// Command cmmc compiles and runs Cmm programs. See docs/command.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cmmc/cmmc/cmm"
	_ "github.com/cmmc/cmmc/libc" // programs that are run call C
)

const (
	statusWrongProgram = 1
	statusWrongUsage   = 2
)

// failure is an error in doing what a right command line asked. Any other error is one of usage.
type failure struct{ error }

// exitStatus ends the command with a program's own status.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	var r reporter
	root := &cobra.Command{
		Use:           "cmmc",
		Short:         "Compile Cmm to amd64 and arm64 machine code, and run it",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name a command: run, compile, check, fmt or explain")
		},
	}
	r.addFlags(root)
	addCommands(root, os.Args[1:])
	os.Exit(r.report(root.ExecuteC()))
}

// addCommands adds only the one that args start with, if any, to spare a small program the others' flags.
func addCommands(root *cobra.Command, args []string) {
	commands := map[string]func() *cobra.Command{
		"run": runCommand, "compile": compileCommand, "check": checkCommand, "fmt": fmtCommand, "explain": explainCommand,
	}
	if len(args) > 0 && commands[args[0]] != nil {
		root.AddCommand(commands[args[0]]())
		return
	}
	for _, command := range commands {
		root.AddCommand(command()) // which sorts them
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // it was just added
	completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh or fish") }
}

// release is set by the linker, in a build by internal/cmd/release.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// reporter prints errors.
type reporter struct {
	json  bool
	color string
}

func (r *reporter) addFlags(root *cobra.Command) {
	root.PersistentFlags().BoolVar(&r.json, "json", false, "print diagnostics as JSON")
	r.color = "auto"
	choiceFlag(root, root.PersistentFlags(), &r.color, "color", "", "colour diagnostics", "auto", "always", "never")
}

// report prints err, and returns the exit status.
func (r *reporter) report(command *cobra.Command, err error) int {
	var (
		failed failure
		status exitStatus
	)
	if err == nil || errors.As(err, &status) {
		return int(status)
	}
	if !errors.As(err, &failed) {
		fmt.Fprintf(os.Stderr, "cmmc: %v\nRun '%s --help' for usage.\n", err, command.CommandPath())
		return statusWrongUsage
	}
	diagnostics := diagnosticsOf(failed.error)
	if r.json {
		_ = diagnostics.WriteJSON(os.Stderr) // there is nowhere else to complain
	} else {
		fmt.Fprint(os.Stderr, diagnostics.Text(r.colored()))
	}
	return statusWrongProgram
}

func diagnosticsOf(err error) (diagnostics cmm.Diagnostics) {
	if !errors.As(err, &diagnostics) {
		diagnostics = cmm.Diagnostics{{Severity: cmm.SeverityError, Message: err.Error()}}
	}
	return diagnostics
}

func (r *reporter) colored() bool {
	if r.color == "auto" {
		return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(os.Stderr.Fd()))
	}
	return r.color == "always"
}

// failed marks err, if it is not nil, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}
