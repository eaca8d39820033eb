//go:build linux && (amd64 || arm64)

package loader

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/ir"
)

// Replace is cmmc.Module.Replace.
func (h *Handle) Replace(name string, by *Handle, replacement string) error {
	process.mu.Lock()
	defer process.mu.Unlock()
	if err := h.replace(name, by, replacement); err != nil {
		return fmt.Errorf("cannot replace %s by %s: %w", name, replacement, err)
	}
	return nil
}

func (h *Handle) replace(name string, by *Handle, replacement string) error {
	original, err := h.find(name)
	if err != nil {
		return err
	}
	target, err := by.find(replacement)
	if err != nil {
		return err
	}
	slot := h.symbol(name + ir.ReplacementSuffix)
	if slot == 0 {
		return errors.New("it is not marked replaceable")
	}
	if h.guest != by.guest {
		return errors.New("threaded code can replace, and be replaced by, only code of the same program")
	}
	if err := h.byName[name].ReplaceBy(by.byName[replacement]); err != nil {
		return err
	}
	if target == original {
		target = 0
	}
	if h.guest == nil && by.Module != h.Module && !slices.Contains(h.imports, by.Module) {
		h.hold(by)
	}
	at[atomic.Uintptr](h.address(slot)).Store(target)
	return nil
}

// hold keeps a module as if it were imported.
func (h *Handle) hold(by *Handle) {
	watcher.mu.Lock() // the watcher follows imports
	defer watcher.mu.Unlock()
	by.importers++
	h.imports, h.imported = append(h.imports, by.Module), append(h.imported, by)
	h.held++
	process.holding[h.Module] = true
}

// releaseReplacements breaks the cycles that replacements make, since they mostly import the module that
// holds them. A module lets go of them once it can be reached from no open module and no running call.
func releaseReplacements(runningSlots []int) {
	if len(process.holding) == 0 {
		return
	}
	var open, running []*Module
	for slot, m := range process.modules {
		if m != nil && !m.closed.Load() {
			open = append(open, m)
		} else if m != nil && slices.Contains(runningSlots, slot) {
			running = append(running, m)
		}
	}
	needed, neededForNow := withImports(open...), withImports(running...)
	for m := range process.holding {
		switch {
		case needed[m]:
		case neededForNow[m]:
			process.sweeper.set()
		default:
			delete(process.holding, m)
			first := len(m.imports) - m.held
			held := m.imports[first:]
			m.imports, m.held = m.imports[:first], 0
			releaseImports(held)
		}
	}
}

// withImports returns the set of some modules and of all that they reach by their imports.
func withImports(modules ...*Module) map[*Module]bool {
	reached := map[*Module]bool{}
	for work := slices.Clone(modules); len(work) > 0; work = work[1:] {
		if !reached[work[0]] {
			reached[work[0]] = true
			work = append(work, work[0].imports...)
		}
	}
	return reached
}
