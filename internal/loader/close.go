//go:build linux && (amd64 || arm64)

package loader

import (
	"runtime"
	"slices"
	"time"
)

// Closed modules are worth a pause to free once they hold this much, or have waited this long.
const (
	sweepBytes = 512 << 10
	sweepDelay = time.Second
)

// Close makes later calls fail with [ErrClosed], and frees the module once no call runs in it and
// no open module imports it.
func (m *Module) Close() error {
	if m.guest != nil {
		m.guest.closeMember(m)
		return nil
	}
	process.mu.Lock()
	defer process.mu.Unlock()
	if !m.closed.Swap(true) {
		m.release()
	}
	return nil
}

// release frees a closed module as soon as it can. It needs process.mu.
func (m *Module) release() {
	p := &process
	m.cleanup.Stop()
	m.library.flush()
	if m.importers == 0 {
		m.retire()
	}
	if len(p.holding) > 0 {
		p.sweeper.set()
	}
	if p.retiredBytes >= sweepBytes || m.callable && m.library.knowsModule() {
		sweep()
	}
}

func (m *Module) retire() {
	if !m.callable {
		m.free()
		return
	}
	process.retired = append(process.retired, m)
	process.retiredBytes += max(int(m.image.Size), pageSize)
	process.sweeper.set()
}

func sweepLate() {
	process.mu.Lock()
	defer process.mu.Unlock()
	if len(process.retired)+len(process.holding) > 0 {
		sweep()
	}
}

// sweep frees the retired modules in which no call runs.
//
// Calls take no lock and count nothing: each notes its module in its record, and then tests closed.
// After a pause of all goroutines, every call has therefore either made its note visible or will
// see closed. A quick call makes no note, but cannot be paused, so it has ended.
func sweep() {
	runtime.ReadMemStats(new(runtime.MemStats)) // the shortest pause that the runtime offers
	running := runningSlots()
	releaseReplacements(running)
	retired := process.retired
	process.retired, process.retiredBytes = nil, 0
	for _, m := range retired {
		if slices.Contains(running, m.slot) {
			m.retire()
		} else {
			m.free()
		}
	}
}

// closeLibraries lets go of process.mu while the module's handlers run, since they may call Go.
func (m *Module) closeLibraries() (released bool) {
	if m.library.knowsModule() {
		process.mu.Unlock()
		defer process.mu.Lock()
	}
	return m.library.close()
}

// freeUnbound frees the closed modules that no library is bound to any longer.
func freeUnbound() {
	bound := process.bound
	process.bound = nil
	for _, m := range bound {
		m.free()
	}
}

func (m *Module) free() {
	p := &process
	hadLibraries := m.library.handle != 0
	if !m.closeLibraries() {
		p.bound = append(p.bound, m)
		return
	}
	if hadLibraries {
		defer freeUnbound()
	}
	if m.slot >= 0 {
		p.stubs.ranges[m.slot].size.Store(0)
		p.modules[m.slot] = nil
		p.freeSlots = append(p.freeSlots, m.slot)
	}
	if m.withdrawSymbols != nil {
		m.withdrawSymbols()
		m.withdrawSymbols = nil
	}
	delete(p.exporting, m)
	m.unmap()
	releaseThunks(m.thunks)
	delete(p.holding, m)
	releaseImports(m.imports)
	// Function values keep the Module itself alive.
	m.mapping, m.procs, m.imports, m.symbols, m.byName, m.pinned = mapping{}, nil, nil, nil, nil, nil
}

func releaseImports(imports []*Module) {
	for _, imported := range imports {
		imported.importers--
		if imported.importers == 0 && imported.closed.Load() {
			imported.retire()
		}
	}
}
