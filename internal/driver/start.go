package driver

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower"
	"github.com/cmmc/cmmc/rts"
)

// start returns the start-up code of a program, which calls first.
func (o *Options) start(first string, main *loader.Proc) (runtimePart, error) {
	obtain := o.readStart
	if o.Profile != "" {
		obtain = o.compileStart
	}
	start, err := obtain()
	if err != nil {
		return runtimePart{}, err
	}
	start.Symbols[start.Lookup("main")].Name = first
	mask := start.Symbols[start.Lookup("cmmc_status_mask")]
	start.Sections[mask.Section].Bytes[mask.Offset] = statusMask(main)
	return runtimePart{object: start}, nil
}

func (o *Options) compileLibraryStart() (runtimePart, error) {
	options := Options{Target: o.Target, Disable: OptionalPasses(), Verify: o.Verify}
	start, err := options.compileRuntime(include(rts.LibrarySource))
	return runtimePart{object: start}, err
}

func startFile(target string) string { return "compiled/start_" + target + ".o" }

func (o *Options) readStart() (*object.Object, error) {
	file, err := rts.Compiled.ReadFile(startFile(o.Target))
	if err != nil {
		return nil, err
	}
	return readObject(file)
}

func (o *Options) compileStart() (*object.Object, error) {
	// Every executable has this code, so it is compiled for size: as cold, with the private convention, and with
	// no pass that would copy code.
	options := Options{Target: o.Target, Disable: OptionalPasses(), Profile: o.Profile, Verify: o.Verify}
	m, err := options.parseRuntime(include("start.cmm"))
	if err != nil {
		return nil, err
	}
	for _, p := range m.Procs {
		p.Hints |= ir.Cold
	}
	start, err := options.compile(m)
	if err != nil {
		return nil, err
	}
	start.Procs, start.Files = nil, nil // so that backtraces end at main
	// Only the raw entries, which have yet to save C's registers, call C. Nothing unwinds through the rest.
	start.CFrames = slices.DeleteFunc(start.CFrames, func(f object.CFrame) bool { return f.Rows[0].Saved })
	weaken(start, "fcloseall", lower.SealedSymbol)
	return start, nil
}

// weaken lets the names stay undefined, with the address 0.
func weaken(o *object.Object, names ...string) {
	for _, name := range names {
		o.Symbols[o.Lookup(name)].Weak = true
	}
}

// firstProc is main, or the procedure by which the threaded runtime takes over and calls it.
func (u *unit) firstProc() string {
	if u.manifest.Threaded != "" {
		return rts.ThreadsMain
	}
	return "main"
}

// statusMask gives the bits of main's result that are the exit status.
func statusMask(main *loader.Proc) byte {
	if main.Results != nil && len(main.Results) == 0 {
		return 0
	}
	return 0xff
}
