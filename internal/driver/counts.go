package driver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/profile"
)

// withProfile returns m with the counts of the profile, if there is one.
func (o *Options) withProfile(m *ir.Module) (*ir.Module, error) {
	if o.ProfileUse == "" {
		return m, nil
	}
	file, err := os.ReadFile(o.ProfileUse)
	if err != nil {
		return nil, fmt.Errorf("cannot read the profile: %w", err)
	}
	counts, err := profile.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.ProfileUse, err)
	}
	return counts.Annotate(m), nil
}

// compileCounting instruments m, and gives its object a private copy of the code that opens the file.
func (o *Options) compileCounting(m *ir.Module) (*ir.Module, *object.Object, error) {
	for _, s := range m.Symbols {
		if s.Name == profile.OpenFunction || s.Name == profile.CalleeFunction {
			return nil, nil, m.Sources.Errorf(s.Pos, "a program that counts for a profile needs the name '%s' for itself", s.Name)
		}
	}
	m, macros := profile.Instrument(m)
	compiled, err := o.compile(m)
	if err != nil {
		return nil, nil, err
	}
	warning := fmt.Sprintf("warning: cannot count into %s: it cannot be written, or it is not a profile\n", o.ProfileGenerate)
	macros += fmt.Sprintf("#define COUNTS_PATH %s\n#define COUNTS_WARNING %s\n#define COUNTS_WARNING_BYTES %d\n",
		stringLiteral(o.ProfileGenerate), stringLiteral(warning), len(warning))
	support, err := (&Options{Target: o.Target, Verify: o.Verify}).compileRuntime(macros + include("profile/counts.cmm"))
	if err != nil {
		return nil, nil, err
	}
	if compiled, err = object.Link(compiled, support); err != nil {
		return nil, nil, err
	}
	for _, name := range []string{profile.OpenFunction, profile.CalleeFunction} {
		compiled.Symbols[compiled.Lookup(name)].Local = true
	}
	return m, compiled, nil
}

// prepareToCount finds out now what loaded code could only print later: that it cannot use its file.
func (o *Options) prepareToCount() (err error) {
	if o.ProfileGenerate == "" {
		return nil
	}
	if o.ProfileGenerate, err = filepath.Abs(o.ProfileGenerate); err != nil {
		return err
	}
	file, err := os.OpenFile(o.ProfileGenerate, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("cannot write the profile: %w", err)
	}
	defer file.Close()
	start := make([]byte, ir.WordSize)
	n, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read the profile: %w", err)
	}
	if !profile.MayBegin(start[:n]) {
		return fmt.Errorf("cannot count into %s, which is not a profile", o.ProfileGenerate)
	}
	return nil
}
