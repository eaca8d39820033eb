//go:build !linux

package interp

import (
	"context"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// Run fails on this system: a program's memory and its C library come from the loader.
func Run(context.Context, Config, ...*ir.Module) (uint64, error) { return 0, loader.CheckHost() }
