// Package library measures the Go library beside wazero's compiler and cgo:
//
//	go test -bench . ./library
package library

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// These are mixer(0, 1) and the callers of C and of Go, in C. They are nil without cgo.
var cMix, cCallsC, cCallsGo func(a, b uint64) uint64

// A function is the same code for each compiler, with two 64-bit parameters and one result.
type function struct {
	name, text string
	build      func(module *cmm.Builder, f *cmm.ProcBuilder, a, b cmm.Value)
	wasm       []byte // its locals and body
}

const (
	wasmBlock, wasmLoop, wasmEnd, wasmBr, wasmBrIf = 0x02, 0x03, 0x0b, 0x0c, 0x0d
	wasmGet, wasmSet, wasmConst, wasmIsZero        = 0x20, 0x21, 0x42, 0x50
	wasmAdd, wasmSub, wasmMul, wasmXor, wasmShr    = 0x7c, 0x7d, 0x7e, 0x85, 0x88
	wasmIf, wasmElse, wasmCall, wasmLess           = 0x04, 0x05, 0x10, 0x54
	wasmVoid, wasmI64                              = 0x40, 0x7e
)

var add = function{
	name: "add", text: "return (a + b);",
	build: func(_ *cmm.Builder, f *cmm.ProcBuilder, a, b cmm.Value) { f.Return(f.Op(cmm.Add, a, b)) },
	wasm:  []byte{0, wasmGet, 0, wasmGet, 1, wasmAdd, wasmEnd},
}

// mixer loops a times over that many steps of b = (b * k ^ b >> 7) + a, and returns b.
func mixer(number, steps int) function {
	factor := func(step int) int { return 3 + (number+step)%60 }
	var text strings.Builder
	wasm := []byte{0, wasmBlock, wasmVoid, wasmLoop, wasmVoid, wasmGet, 0, wasmIsZero, wasmBrIf, 1}
	for step := range steps {
		fmt.Fprintf(&text, "b = (b * %d ^ b >> 7) + a;\n", factor(step))
		wasm = append(wasm, wasmGet, 1, wasmConst, byte(factor(step)), wasmMul, wasmGet, 1, wasmConst, 7, wasmShr, wasmXor,
			wasmGet, 0, wasmAdd, wasmSet, 1)
	}
	return function{
		name: fmt.Sprint("mix", number),
		text: "next: if (a == 0) { return (b); }\n" + text.String() + "a = a - 1; goto next;",
		wasm: append(wasm, wasmGet, 0, wasmConst, 1, wasmSub, wasmSet, 0, wasmBr, 0, wasmEnd, wasmEnd, wasmGet, 1, wasmEnd),
		build: func(_ *cmm.Builder, f *cmm.ProcBuilder, a, b cmm.Value) {
			f.While(func() cmm.Value { return f.Op(cmm.Ne, a, cmm.Int(0)) }, func() {
				for step := range steps {
					mixed := f.Op(cmm.Xor, f.Op(cmm.Mul, b, cmm.Int(int64(factor(step)))), f.Op(cmm.ShrL, b, cmm.Int(7)))
					f.Set(b, f.Op(cmm.Add, mixed, a))
				}
				f.Set(a, f.Op(cmm.Sub, a, cmm.Int(1)))
			})
			f.Return(b)
		},
	}
}

// chooser has that many steps of: if a < b { b = b - a ^ k } else { a = mix0(1, a) + k }. It returns
// a + b, and needs mix0 to be the first function of its module.
func chooser(number, steps int) function {
	constant := func(step int) int { return 3 + (number+step)%60 }
	var text strings.Builder
	wasm := []byte{0}
	for step := range steps {
		k := constant(step)
		fmt.Fprintf(&text, "if (a < b) { b = b - a ^ %d; } else { (a) = call mix0(1, a); a = a + %d; }\n", k, k)
		wasm = append(wasm, wasmGet, 0, wasmGet, 1, wasmLess, wasmIf, wasmVoid,
			wasmGet, 1, wasmGet, 0, wasmSub, wasmConst, byte(k), wasmXor, wasmSet, 1, wasmElse,
			wasmConst, 1, wasmGet, 0, wasmCall, 0, wasmConst, byte(k), wasmAdd, wasmSet, 0, wasmEnd)
	}
	return function{
		name: fmt.Sprint("choose", number),
		text: text.String() + "return (a + b);",
		wasm: append(wasm, wasmGet, 0, wasmGet, 1, wasmAdd, wasmEnd),
		build: func(module *cmm.Builder, f *cmm.ProcBuilder, a, b cmm.Value) {
			for step := range steps {
				k := cmm.Int(int64(constant(step)))
				f.IfElse(f.Op(cmm.LtU, a, b), func() {
					f.Set(b, f.Op(cmm.Xor, f.Op(cmm.Sub, b, a), k))
				}, func() {
					f.Set(a, f.Op(cmm.Add, f.Call(module.Symbol("mix0"), cmm.Int(1), a).Result(cmm.I64), k))
				})
			}
			f.Return(f.Op(cmm.Add, a, b))
		},
	}
}

func cmmText(functions []function) string {
	var text strings.Builder
	for _, f := range functions {
		fmt.Fprintf(&text, "%s(bits64 a, bits64 b) {\n%s\n}\n", f.name, f.text)
	}
	return text.String()
}

func cmmBuilt(functions []function) (*cmm.Module, error) {
	b := cmm.NewBuilder()
	for _, function := range functions {
		f := b.Proc(function.name)
		function.build(b, f, f.Param(cmm.I64, "a"), f.Param(cmm.I64, "b"))
	}
	return b.Finish()
}

func wasmBinary(functions []function) []byte {
	sized := func(b []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }
	count := binary.AppendUvarint(nil, uint64(len(functions)))
	types, exports, code := slices.Clone(count), slices.Clone(count), slices.Clone(count)
	for i, f := range functions {
		types = append(types, 0)
		exports = binary.AppendUvarint(append(append(exports, sized([]byte(f.name))...), 0), uint64(i))
		code = append(code, sized(f.wasm)...)
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		[]byte{1}, sized([]byte{1, 0x60, 2, wasmI64, wasmI64, 1, wasmI64}),
		[]byte{3}, sized(types), []byte{7}, sized(exports), []byte{10}, sized(code))
}
