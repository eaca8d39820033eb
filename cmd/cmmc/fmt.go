package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/syntax"
)

type formatting struct{ write, check bool }

func fmtCommand() *cobra.Command {
	var f formatting
	command := &cobra.Command{
		Use:   "fmt [flags] FILE.cmm...",
		Short: "Print files in the standard layout",
		Args:  someFiles,
		RunE: func(_ *cobra.Command, paths []string) error {
			if f.write && slices.Contains(paths, "-") {
				return errors.New("-w cannot rewrite standard input")
			}
			return failed(f.formatAll(paths))
		},
	}
	command.Flags().BoolVarP(&f.write, "write", "w", false, "rewrite the files instead")
	command.Flags().BoolVar(&f.check, "check", false, "only report the files whose layout would change")
	command.MarkFlagsMutuallyExclusive("write", "check")
	return command
}

// formatAll goes on past a file that fails, and returns the errors of all.
func (f formatting) formatAll(paths []string) error {
	var all cmm.Diagnostics
	for _, path := range paths {
		if err := f.format(path); err != nil {
			all = append(all, diagnosticsOf(err)...)
		}
	}
	if all == nil {
		return nil
	}
	return all
}

func (f formatting) format(path string) error {
	source, err := readSource(path)
	if err != nil {
		return err
	}
	text, err := syntax.Format(syntax.File(source))
	switch {
	case err != nil:
		return err
	case !f.write && !f.check:
		return writeFile("-", []byte(text), 0)
	case text == source.Text:
		return nil
	case f.check:
		return cmm.Diagnostics{{
			Severity: cmm.SeverityError, Position: cmm.Position{File: source.Name},
			Message: "not in the standard layout; run 'cmmc fmt -w'",
		}}
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := writeFile(path, []byte(text), info.Mode()); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()) // the umask may have taken some permissions away
}
