package driver

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object"
)

// This file says what a static Go program, which has no C library, can load.

func needsCodeBesideGo() bool { return hostc.Static() && findTarget(runtime.GOARCH).besideGo != nil }

func (o *Options) checkStatic(u *unit) error {
	if !hostc.Static() {
		return nil
	}
	o.withoutLibc = true
	hasObjectFiles := len(u.objects) > 1 || u.names[0] != ""
	var needsC string
	switch {
	case u.manifest.Threaded != "":
		needsC = "threaded code"
	case slices.ContainsFunc(u.objects, (*object.Object).UsesThreadData):
		needsC = "thread-local data"
	case len(o.Libraries) != 0:
		needsC = "a shared library"
	case u.manifest.CalledByC && len(o.Funcs) != 0:
		needsC = "code that has both C functions and Go functions"
	case hasObjectFiles && needsCodeBesideGo():
		needsC = "an object file on " + runtime.GOARCH
	default:
		return nil
	}
	return fmt.Errorf("cannot load %s: %w", needsC, hostc.ErrStatic)
}

// explainStatic adds to an error of undefined names that they may be C's.
func explainStatic(err error) error {
	if undefined, ok := errors.AsType[*object.UndefinedError](err); ok && hostc.Static() {
		undefined.Reason = hostc.ErrStatic
	}
	return err
}
