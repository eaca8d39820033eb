package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/cmmc/cmmc"
)

func explainCommand() *cobra.Command {
	var s settings
	c := s.newCommand("explain [flags] FILE.cmm... [-o OUT]", "Write an HTML page that shows what becomes of each line")
	output := c.Flags().StringP("output", "o", "", "write to `FILE`, or to standard output for -")
	c.RunE = func(_ *cobra.Command, files []string) error {
		*output = cmp.Or(*output, withoutExtension(filepath.Base(files[0]))+".html")
		sources := make([]cmmc.Source, len(files))
		for i, file := range files {
			if filepath.Ext(file) == ".o" {
				return fmt.Errorf("%s is an object file, which has no source to explain", file)
			}
			if sameFile(file, *output) {
				return fmt.Errorf("the output would overwrite the input %s", file)
			}
			var err error
			if sources[i], err = readSource(file); err != nil {
				return failed(err)
			}
		}
		var headers []string
		s.Included = func(path string) { headers = append(headers, path) }
		page, err := cmmc.Explain(&s.Options, sources...)
		if err = cmp.Or(err, spareHeaders(headers, *output)); err != nil {
			return failed(err)
		}
		return failed(writeFile(*output, page, 0o666))
	}
	return c
}
