package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cmmc/cmmc"
)

// settings are the flags that commands share.
type settings struct {
	cmmc.Options
	level, cpu, runtime string
	dumps               []string
	remarks             bool
}

// newCommand returns a command that takes Cmm files, with the flags for reading them.
func (s *settings) newCommand(use, short string) *cobra.Command {
	c := &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true, Args: someFiles,
		ValidArgsFunction: cobra.FixedCompletions([]string{"cmm", "o"}, cobra.ShellCompDirectiveFilterFileExt),
		PreRunE:           func(*cobra.Command, []string) error { return s.resolve() },
	}
	flags := c.Flags()
	s.Target, s.level = defaultTarget(), "2"
	flags.StringArrayVarP(&s.IncludeDirs, "include-dir", "I", nil, "search `DIR` for headers")
	flags.StringArrayVarP(&s.Defines, "define", "D", nil, "define the macro `NAME[=VALUE]`")
	choiceFlag(c, flags, &s.Target, "target", "", "the architecture", cmmc.Targets()...)
	choiceFlag(c, flags, &s.runtime, "runtime", "", "fit GHC's runtime, whose headers -I names", "ghc")
	choiceFlag(c, flags, &s.level, "optimize", "O", "0 leaves out the optional passes", "0", "2")
	choiceFlag(c, flags, &s.cpu, "cpu", "", "the instructions to use (default: native for run, else baseline)",
		"baseline", "x86-64-v2", "x86-64-v3", "native")
	flags.BoolVarP(&s.Debug, "debug", "g", false, "describe the code to debuggers and profilers")
	flags.BoolVar(&s.Verify, "verify", false, "check the compiler's work after each pass")
	flags.BoolVar(&s.remarks, "remarks", false, "say what the optimiser did at each loop and call, or why not")
	flags.StringVar(&s.ProfileUse, "profile-use", "", "optimise by the counts in `FILE`, from --profile-generate")
	flags.StringSliceVar(&s.dumps, "dump", nil, "print the program after `STAGE`: all, "+strings.Join(cmmc.Stages(), ", "))
	complete(c, "dump", append(cmmc.Stages(), "all"))
	flags.StringSliceVar(&s.Disable, "disable", nil, "leave out the optional `PASS`: "+strings.Join(cmmc.OptionalPasses(), ", "))
	complete(c, "disable", cmmc.OptionalPasses())
	flags.StringArrayVarP(&s.Libraries, "library", "l", nil, "link with the shared library `LIB`")
	flags.StringArrayVarP(&s.LibraryDirs, "library-dir", "L", nil, "search `DIR` for libraries")
	return c
}

func defaultTarget() string {
	if !slices.Contains(cmmc.Targets(), runtime.GOARCH) {
		return cmmc.Targets()[0]
	}
	return runtime.GOARCH
}

func cacheDir() string {
	if dir, isSet := os.LookupEnv("CMMC_CACHE"); isSet {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "cmmc")
}

func (s *settings) resolve() error {
	s.Unoptimized, s.GHC = s.level == "0", s.runtime == "ghc"
	s.CacheDir = cacheDir()
	s.CPU = map[string]cmmc.CPU{
		"baseline": cmmc.BaselineCPU, "x86-64-v2": cmmc.X86V2CPU, "x86-64-v3": cmmc.X86V3CPU, "native": cmmc.NativeCPU,
	}[s.cpu]
	if strings.HasPrefix(s.cpu, "x86-64") && s.Target != "amd64" {
		return fmt.Errorf("--cpu %s is for amd64, not %s", s.cpu, s.Target)
	}
	if s.CPU == cmmc.NativeCPU && s.Target != runtime.GOARCH {
		return fmt.Errorf("--cpu native describes this machine, which is not %s", s.Target)
	}
	if s.ProfileGenerate != "" && s.ProfileUse != "" {
		return errors.New("--profile-generate and --profile-use are for two builds: give one")
	}
	for _, define := range s.Defines {
		if define == "" || strings.ContainsAny(define[:1], "0123456789=-( ") {
			return fmt.Errorf("-D needs the name of a macro, not %q", define)
		}
	}
	for _, stage := range s.dumps {
		if stage != "all" && !slices.Contains(cmmc.Stages(), stage) {
			return fmt.Errorf("unknown stage %q: want all, %s", stage, strings.Join(cmmc.Stages(), ", "))
		}
	}
	for _, pass := range s.Disable {
		if !slices.Contains(cmmc.OptionalPasses(), pass) {
			return fmt.Errorf("unknown optional pass %q: want %s", pass, strings.Join(cmmc.OptionalPasses(), ", "))
		}
	}
	if len(s.dumps) > 0 {
		s.Dump = s.dump
	}
	if s.remarks {
		s.Remark = func(r cmmc.Remark) { fmt.Fprintln(os.Stderr, r) }
	}
	return nil
}

func (s *settings) dump(stage string) io.Writer {
	if slices.Contains(s.dumps, stage) || slices.Contains(s.dumps, "all") {
		return os.Stdout
	}
	return nil
}

var (
	errNoFiles    = errors.New("no input files")
	errGHCProgram = errors.New("code for GHC's runtime runs only inside a Haskell program: use compile -c")
)

func someFiles(_ *cobra.Command, files []string) error {
	if len(files) == 0 {
		return errNoFiles
	}
	return nil
}

// choice is a flag's value that is one of a few words.
type choice struct {
	value *string
	words []string
}

func choiceFlag(c *cobra.Command, flags *pflag.FlagSet, value *string, name, shorthand, usage string, words ...string) {
	flags.VarP(choice{value, words}, name, shorthand, usage)
	complete(c, name, words)
}

func complete(c *cobra.Command, flag string, words []string) {
	cobra.CheckErr(c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func (c choice) String() string { return *c.value }

func (c choice) Type() string { return strings.Join(c.words, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("want %s", strings.Join(c.words, " or "))
	}
	*c.value = word
	return nil
}
