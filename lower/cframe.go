package lower

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/gas"
)

// hasCFrame reports whether the C stack under p is known to be as a raw entry lays it out.
func hasCFrame(p *ir.Proc) bool { return p.Style == ir.CEntry || p.Layout == nil || !p.Layout.GHC }

// cFrame describes the procedure just emitted to C's unwinders.
func (w *worker) cFrame(c *compiled) object.CFrame {
	if !hasCFrame(w.proc) {
		return object.CFrame{}
	}
	rows := w.lines.cStack[:0]
	for _, mark := range w.code.Marks {
		row := object.CStackRow{Offset: uint32(max(int(mark.Offset)-c.entry, 0)), CStack: mark.CStack}
		if n := len(rows); n > 0 && rows[n-1].Offset == row.Offset {
			rows = rows[:n-1]
		}
		if n := len(rows); n == 0 || rows[n-1].CStack != row.CStack && int(mark.Offset) < len(c.bytes) {
			rows = append(rows, row)
		}
	}
	w.lines.cStack = rows
	return object.CFrame{
		Symbol: w.proc.Symbol, Personality: w.proc.Personality,
		Saved: object.SavedRegisters(w.emitter.Saved()), Rows: slices.Clone(rows),
	}
}

// cFrameLister returns what lists the same as cFrame, or nil.
func (w *worker) cFrameLister() *gas.CFrame {
	if !hasCFrame(w.proc) {
		return nil
	}
	frame := &gas.CFrame{Entries: w.job.entryFrames(), Saved: object.SavedRegisters(w.emitter.Saved())}
	if id := w.proc.Personality; id != 0 {
		frame.Personality = w.job.symbols[id].Name
	}
	return frame
}

func (j *job) entryFrames() gas.Entries {
	regs := &j.target.Registers
	return gas.Entries{Arch: &j.target.Platform.Arch, Depth: regs.CStackBias(), Saved: object.SavedRegisters(regs.EntrySaved())}
}
