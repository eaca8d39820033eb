package opt

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// cFunction is the name of the C library's function that a value calls, if it does.
func cFunction(f *ssa.Func, call *ssa.Value) string {
	if call.Op != ssa.CCall {
		return ""
	}
	target := &f.Values[f.Args(call)[0]]
	if target.Op != ssa.Symbol {
		return ""
	}
	return f.Module.Symbols[target.Symbol()].LibraryName()
}

// returnsTwice reports whether control may come back to a call later, by a way that the graph lacks.
func returnsTwice(f *ssa.Func, call *ssa.Value) bool {
	return call.Op == ssa.Call && f.Calls[call.Aux].ReturnsTwice
}

// cArgument is what a call passes as its integer argument number i, or 0.
func cArgument(f *ssa.Func, call *ssa.Value, i int) ssa.ID {
	if at := slices.Index(f.Calls[call.Aux].Ports, abi.NumberedPort(abi.Int, i)); at >= 0 {
		return f.Args(call)[at]
	}
	return 0
}

// visitCCall does the work of a function whose operands have turned out to be constants, and returns
// its result, or 0.
func (s *simplifier) visitCCall(id ssa.ID) ssa.ID {
	const maxCopied = 2 * ir.WordSize
	f, call := s.f, &s.f.Values[id]
	switch cFunction(f, call) {
	case "strlen":
		text := cArgument(f, call, 0)
		if item, at := itemAt(f, text, 0, 1); item != nil && isConstantData(f, f.Values[text].Symbol()) && item.Kind == ir.ItemBytes {
			if length := strings.IndexByte(item.Bytes[at:], 0); length >= 0 {
				return s.int(uint64(length))
			}
		}
	case "memcpy", "memmove":
		to, from := cArgument(f, call, 0), cArgument(f, call, 1)
		if size, ok := f.ConstBits(cArgument(f, call, 2)); ok && size-1 < maxCopied && to != 0 && from != 0 {
			s.copyBytes(to, from, int(size))
			return to
		}
	}
	return 0
}

// resultOf is what a program receives from a call that visitCCall has replaced.
func (s *simplifier) resultOf(result *ssa.Value) ssa.ID {
	if result.Type.IsFloat() { // the program has the signature wrong
		return s.constant(result.Type, 0)
	}
	return resolve(s.f, result.Args[0])
}

// copyBytes moves a first part and a last one, which may overlap or be the same.
func (s *simplifier) copyBytes(to, from ssa.ID, size int) {
	t := integerOfSize(int64(size))
	offsets, parts := [...]int64{0, int64(size - t.Size())}, [2]ssa.ID{}
	for i, offset := range offsets {
		parts[i] = s.build(ssa.Value{Op: ssa.Load, Type: max(t, ir.I32), From: t, Aux: offset, Args: [3]ssa.ID{from}})
	}
	for i, offset := range offsets {
		s.build(ssa.Value{Op: ssa.Store, From: t, Aux: offset, Args: [3]ssa.ID{parts[i], to}})
	}
}
