package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"
)

func (s *settings) addProfileFlags(c *cobra.Command) {
	c.Flags().Var((*recordPath)(&s.Profile), "profile", "make the program write a pprof profile to `FILE`")
	c.Flags().Var((*recordPath)(&s.ProfileGenerate), "profile-generate",
		"make the program count its branches and calls in `FILE`, for --profile-use")
	c.Flags().Var((*recordPath)(&s.Timeline), "timeline",
		"make the program write a timeline of threads and collections to `FILE`")
	c.Flags().BoolVar(&s.Statistics, "stats", false, "make the program print the runtime's statistics when it ends")
}

// recordPath is a flag's value that names a file for the program to write.
type recordPath string

func (p *recordPath) String() string { return string(*p) }

func (*recordPath) Type() string { return "FILE" }

// Set refuses what is likely to be the next argument, after a value that was left out.
func (p *recordPath) Set(path string) error {
	if extension := filepath.Ext(path); extension == ".cmm" || extension == ".o" || path == "" || path[0] == '-' {
		return errors.New("want the name of a file to write")
	}
	*p = recordPath(path)
	return nil
}
