package driver

import (
	"errors"
	"runtime"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// loadNative compiles m into this process.
func loadNative(m *ir.Module, options *Options) (*loader.Handle, error) {
	return runningHere(options, func(o *Options) (*loader.Handle, error) {
		if err := o.prepareToCount(); err != nil {
			return nil, err
		}
		o.besideGo = needsCodeBesideGo()
		u, err := o.gather(m)
		if err != nil {
			return nil, err
		}
		return o.load(u)
	})
}

// LoadObject loads an object file into this process.
func LoadObject(file []byte, options *Options) (*loader.Handle, error) {
	return runningHere(options, func(o *Options) (*loader.Handle, error) {
		if o.Engine == InterpreterEngine || len(o.InterpretedImports) != 0 {
			return nil, errors.New("an object file is native code, which cannot be interpreted or import a module that is")
		}
		u, err := o.survey(emptyModule())
		if err != nil {
			return nil, err
		}
		if err := u.addFile("the object", file); err != nil {
			return nil, err
		}
		return o.load(u)
	})
}

func (o *Options) load(u *unit) (*loader.Handle, error) {
	if o.GHC {
		return nil, errGHC
	}
	if o.isObserved() {
		return nil, errors.New("only a whole program has a profile, a timeline or statistics: for loaded code, set Debug and use perf")
	}
	o.Libraries = sharedlib.WithoutStandard(o.Libraries) // the process has its own
	if err := o.checkStatic(u); err != nil {
		return nil, err
	}
	running, err := o.sharedRuntime(u)
	if err != nil {
		return nil, err
	}
	if running != nil || u.manifest.Threaded != "" {
		return o.loadThreaded(u, running)
	}
	return o.loadUnit(u)
}

func (o *Options) loadUnit(u *unit) (*loader.Handle, error) {
	alone := len(u.objects)+len(o.Imports) == 1
	own, err := u.separateNames(o, nil)
	if err != nil {
		return nil, err
	}
	if err := u.addNonshared(o, own); err != nil {
		return nil, err
	}
	linked, err := u.linkWithRows()
	if err != nil {
		return nil, err
	}
	config := loader.Config{
		Procs: u.manifest.Procs, Uses: u.manifest.Uses, CalledByC: u.manifest.CalledByC,
		Funcs: o.Funcs, Imports: o.Imports, StackBytes: o.StackSize, CompileStubs: compileStubs,
	}
	if config.Linkage, err = o.linkage(u, linked); err != nil {
		return nil, err
	}
	widenReach(&config, alone)
	loaded, err := loader.Load(linked, config)
	if err != nil {
		return nil, u.locate(explainStatic(err))
	}
	return loaded, nil
}

// widenReach allows for what the procedures of one object may do by way of other objects and libraries.
func widenReach(c *loader.Config, isAlone bool) {
	c.PlainC = !slices.ContainsFunc(c.Imports, func(h *loader.Handle) bool { return !h.PlainC() })
	for i := range c.Procs {
		p := &c.Procs[i]
		p.PlainC = p.Reach&loader.MayWait == 0 || p.PlainC && len(c.Libraries) == 0
		c.PlainC = c.PlainC && p.PlainC
	}
	if isAlone {
		return // all that a procedure calls out to are Go functions
	}
	for i := range c.Procs {
		if p := &c.Procs[i]; p.Reach&loader.CallsOut != 0 {
			p.Reach, p.PlainC = loader.Anything, c.PlainC
		}
	}
}

func compileStubs(text string) (*object.Object, error) {
	return (&Options{Target: runtime.GOARCH, CPU: NativeCPU, besideGo: needsCodeBesideGo()}).compileRuntime(text)
}
