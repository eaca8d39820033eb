package cmmc

import "github.com/cmmc/cmmc/cmm"

// Interpret runs a whole program without generating code, and returns its exit status.
func Interpret(*cmm.Module, *Options, []string) (int, error) { return 0, errNoBackEnd }
