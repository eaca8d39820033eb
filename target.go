package cmmc

import (
	"errors"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/object"
)

var errNoBackEnd = errors.New("code generation is not connected yet")

// Stages lists the stages after which [Options.Dump] can print a program, in order.
func Stages() []string { return nil }

func (o *Options) compile(*cmm.Module) (*object.Object, error) { return nil, errNoBackEnd }

func (o *Options) listing(*cmm.Module) ([]byte, error) { return nil, errNoBackEnd }
