package scalar

import (
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/ssa"
)

// visitCCall does the work of a function whose operands have turned out to be constants, and returns
// its result, or 0.
func (s *simplifier) visitCCall(id ssa.ID) ssa.ID {
	const maxCopied = 2 * ir.WordSize
	f, call := s.f, &s.f.Values[id]
	switch f.CFunctionName(call) {
	case "strlen":
		text := memory.CArgument(f, call, 0)
		if item, at := memory.ItemAt(f, text, 0, 1); item != nil && memory.IsConstantData(f, f.Values[text].Symbol()) && item.Kind == ir.ItemBytes {
			if length := strings.IndexByte(item.Bytes[at:], 0); length >= 0 {
				return s.int(uint64(length))
			}
		}
	case "memcpy", "memmove":
		to, from := memory.CArgument(f, call, 0), memory.CArgument(f, call, 1)
		if size, ok := f.ConstBits(memory.CArgument(f, call, 2)); ok && size-1 < maxCopied && to != 0 && from != 0 {
			s.copyBytes(to, from, int(size))
			return to
		}
	}
	return 0
}

// resultOf is what a program receives from a call that visitCCall has replaced.
func (s *simplifier) resultOf(result *ssa.Value) ssa.ID {
	if result.Type.IsFloatOrVector() { // the program has the signature wrong
		return s.constant(result.Type, 0)
	}
	return s.f.Resolve(result.Args[0])
}

// copyBytes moves a first part and a last one, which may overlap or be the same.
func (s *simplifier) copyBytes(to, from ssa.ID, size int) {
	t := integerOfSize(int64(size))
	offsets, parts := [...]int64{0, int64(size - t.Size())}, [2]ssa.ID{}
	for i, offset := range offsets {
		parts[i] = s.build(ssa.Value{Op: ssa.Load, Type: t.AtLeast(ir.I32), From: t, Aux: offset, Args: [3]ssa.ID{from}})
	}
	for i, offset := range offsets {
		s.build(ssa.Value{Op: ssa.Store, From: t, Aux: offset, Args: [3]ssa.ID{parts[i], to}})
	}
}
