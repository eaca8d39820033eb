package stored

import (
	"slices"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
)

// maxSection bounds sizes well below where sums of them could overflow.
const maxSection = 1 << 40

func within[T ~int32 | ~int64](n T, limit int) bool { return n >= 0 && int64(n) < int64(limit) }

// valid reports whether every index and offset in o is in range.
func valid(o *object.Object) bool {
	if o.Platform == nil || len(o.Symbols) == 0 || !isa.Known.Has(o.Needs) || slices.ContainsFunc(o.SourceTypes, isBadSourceType) {
		return false
	}
	for id := range o.Sections {
		s := &o.Sections[id]
		if !within(s.Size, maxSection) || !within(s.Align, maxSection) || s.Align&(s.Align-1) != 0 {
			return false
		}
		for _, r := range s.Relocs {
			known := o.Platform.Arch.Has(r.Kind)
			if !known || !within(r.Symbol, len(o.Symbols)) || !within(r.Offset, len(s.Bytes)-int(r.Kind.Width())+1) {
				return false
			}
		}
	}
	for _, s := range o.Symbols {
		if s.Section >= object.NumSections || !within(s.Offset, int(o.Sections[s.Section].Size)+1) {
			return false
		}
	}
	for i := range o.Procs {
		if !validProc(o, &o.Procs[i]) {
			return false
		}
	}
	for _, frame := range o.CFrames {
		if !within(frame.Symbol, len(o.Symbols)) || !within(frame.Personality, len(o.Symbols)) || len(frame.Rows) == 0 {
			return false
		}
	}
	return true
}

func validProc(o *object.Object, p *object.Proc) bool {
	files := max(len(o.Files), 1)
	for _, r := range p.Rows {
		if !within(r.File, files) || !within(r.Inlined, len(p.Inlined)+1) {
			return false
		}
	}
	for i, c := range p.Inlined {
		if !within(c.Callee, len(o.Symbols)) || !within(c.File, files) || !within(c.Parent, i+1) {
			return false
		}
	}
	return validView(p) && within(p.Symbol, len(o.Symbols))
}
