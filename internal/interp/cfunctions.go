package interp

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// This file is the C library of a standalone program.

// cCall gives a function the arguments of a call, one after another.
type cCall struct {
	*machine
	ints, floats, stacked int // how many of each it has taken
}

type cFunction func(*cCall)

func (c *cCall) next(registers []uint64, taken *int) uint64 {
	if *taken < len(registers) {
		*taken++
		return registers[*taken-1]
	}
	if uint64(c.stacked) == c.c.stackWords {
		return 0
	}
	c.stacked++
	return c.load(ir.I64, c.c.stack+uint64(c.stacked-1)*ir.WordSize)
}

func (c *cCall) word() uint64 {
	return c.next(c.c.ints[:c.cConvention.Args.Registers[ir.IntClass]], &c.ints)
}
func (c *cCall) floatBits() uint64 { return c.next(c.c.floats[:], &c.floats) }
func (c *cCall) double() float64   { return math.Float64frombits(c.floatBits()) }
func (c *cCall) single() float64   { return float64(math.Float32frombits(uint32(c.floatBits()))) }
func (c *cCall) text() []byte      { return c.textAt(c.word(), math.MaxUint64) }

// textAt views the bytes before a NUL, but no more than limit.
func (m *machine) textAt(address, limit uint64) []byte {
	var length uint64
	for length < limit && m.load(ir.I8, address+length) != 0 {
		length++
	}
	return m.bytesAt(address, length)
}

func (s *standalone) newString(text string) uint64 {
	address := s.allocate(uint64(len(text)+1), 1)
	for i := range len(text) {
		*pointer[byte](address + uint64(i)) = text[i]
	}
	return address
}

// defineC returns an address that stands for a function or a variable of C's, or 0 if there is no such name.
func (s *standalone) defineC(name string) uint64 {
	function, isFunction := findCFunction(name)
	stream := slices.Index([]string{"stdin", "stdout", "stderr"}, name)
	// The machine itself does the work of these.
	if !isFunction && stream < 0 && name != "exit" && name != "abort" && !libc.Is(name, libc.UsesJumpBuffer) {
		return 0
	}
	address := s.allocate(ir.WordSize, ir.WordSize)
	if isFunction {
		s.functions[address] = function
	}
	if stream >= 0 {
		*pointer[uint64](address) = uint64(stream) // a stream is its descriptor
	}
	return address
}

func findCFunction(name string) (cFunction, bool) {
	if function := wordFunctions()[name]; function != nil {
		return func(c *cCall) { c.c.ints[0] = function(c) }, true
	}
	if function := mathsOf(name); function != nil {
		return func(c *cCall) { c.c.floats[0] = math.Float64bits(function(c, c.double)) }, true
	}
	narrow, isNarrow := strings.CutSuffix(name, "f")
	function := mathsOf(narrow)
	return func(c *cCall) { c.c.floats[0] = uint64(math.Float32bits(float32(function(c, c.single)))) }, isNarrow && function != nil
}

// mathsOf returns a function of floats, which takes each argument from next.
func mathsOf(name string) func(c *cCall, next func() float64) float64 {
	unary := map[string]func(float64) float64{
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "fabs": math.Abs, "floor": math.Floor, "ceil": math.Ceil, "trunc": math.Trunc,
		"round": math.Round, "exp": math.Exp, "exp2": math.Exp2, "expm1": math.Expm1, "log": math.Log, "log2": math.Log2,
		"log10": math.Log10, "log1p": math.Log1p, "sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin,
		"acos": math.Acos, "atan": math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh,
		"acosh": math.Acosh, "atanh": math.Atanh,
	}[name]
	binary := map[string]func(x, y float64) float64{
		"pow": math.Pow, "atan2": math.Atan2, "fmod": math.Mod, "hypot": math.Hypot, "copysign": math.Copysign,
		"fmax": ignoringNaN(math.Max), "fmin": ignoringNaN(math.Min),
	}[name]
	switch {
	case unary != nil:
		return func(_ *cCall, next func() float64) float64 { return unary(next()) }
	case binary != nil:
		return func(_ *cCall, next func() float64) float64 { return binary(next(), next()) }
	case name == "ldexp":
		return func(c *cCall, next func() float64) float64 { return math.Ldexp(next(), int(int32(c.word()))) }
	case name == "frexp":
		return func(c *cCall, next func() float64) float64 {
			fraction, exponent := math.Frexp(next())
			c.store(ir.I32, c.word(), uint64(exponent))
			return fraction
		}
	}
	return nil
}

func ignoringNaN(choose func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		switch {
		case math.IsNaN(x):
			return y
		case math.IsNaN(y):
			return x
		}
		return choose(x, y)
	}
}

const (
	standardOutput = 1
	standardError  = 2
	mallocAlign    = 16
	largestBlock   = 1 << 34 // Go would end the process if it could not have the memory
)

func wordFunctions() map[string]func(*cCall) uint64 {
	move := func(c *cCall) uint64 {
		to, from, size := c.word(), c.word(), c.word()
		copy(c.bytesAt(to, size), c.bytesAt(from, size))
		return to
	}
	toStream := func(c *cCall) uint64 { return c.alone.write(c.word(), c.format()) }
	toInteger := func(c *cCall) uint64 { return leadingInteger(string(c.text())) }
	absolute := func(n int64) uint64 { return uint64(max(n, -n)) }
	return map[string]func(*cCall) uint64{
		"malloc": func(c *cCall) uint64 { return c.malloc(c.word()) },
		"calloc": func(c *cCall) uint64 { return c.malloc(min(c.word(), 1<<31) * min(c.word(), 1<<32)) },
		"free":   func(c *cCall) uint64 { c.release(c.word()); return 0 },
		"realloc": func(c *cCall) uint64 {
			old, size := c.word(), c.word()
			moved := c.malloc(size)
			if moved != 0 {
				copy(c.bytesAt(moved, size), c.release(old))
			}
			return moved
		},
		"mmap":     func(c *cCall) uint64 { c.word(); return c.alone.allocate(c.word(), pageBytes) },
		"munmap":   func(c *cCall) uint64 { c.alone.unmap(c.word()); return 0 },
		"mprotect": func(c *cCall) uint64 { c.alone.guard(c.word(), c.word()); return 0 },

		"memcpy": move, "memmove": move,
		"memset": func(c *cCall) uint64 {
			to, value := c.word(), byte(c.word())
			for block, i := c.bytesAt(to, c.word()), 0; i < len(block); i++ {
				block[i] = value
			}
			return to
		},
		"memcmp": func(c *cCall) uint64 {
			a, b, size := c.word(), c.word(), c.word()
			return uint64(bytes.Compare(c.bytesAt(a, size), c.bytesAt(b, size)))
		},
		"memchr": func(c *cCall) uint64 {
			start, value := c.word(), byte(c.word())
			return found(start, bytes.IndexByte(c.bytesAt(start, c.word()), value))
		},
		"strlen": func(c *cCall) uint64 { return uint64(len(c.text())) },
		"strcmp": func(c *cCall) uint64 { return uint64(bytes.Compare(c.text(), c.text())) },
		"strchr": func(c *cCall) uint64 {
			start, value := c.word(), byte(c.word())
			return found(start, bytes.IndexByte(c.bytesAt(start, uint64(len(c.textAt(start, math.MaxUint64))+1)), value))
		},
		"atoi": toInteger, "atol": toInteger,
		"abs":   func(c *cCall) uint64 { return absolute(int64(int32(c.word()))) },
		"labs":  func(c *cCall) uint64 { return absolute(int64(c.word())) },
		"qsort": func(c *cCall) uint64 { c.sort(c.word(), c.word(), c.word(), c.word()); return 0 },

		"printf": func(c *cCall) uint64 { return c.alone.write(standardOutput, c.format()) }, "fprintf": toStream, "dprintf": toStream,
		"snprintf": func(c *cCall) uint64 {
			to, room, text := c.word(), c.word(), c.format()
			if room != 0 {
				copy(c.bytesAt(to, room), append(slices.Clip(text[:min(uint64(len(text)), room-1)]), 0))
			}
			return uint64(len(text))
		},
		"puts":    func(c *cCall) uint64 { return c.alone.write(standardOutput, append(slices.Clip(c.text()), '\n')) },
		"putchar": func(c *cCall) uint64 { b := byte(c.word()); c.alone.write(standardOutput, []byte{b}); return uint64(b) },
		"fputs":   func(c *cCall) uint64 { text := c.text(); return c.alone.write(c.word(), text) },
		"write":   func(c *cCall) uint64 { return c.alone.write(c.word(), c.bytesAt(c.word(), c.word())) },
		"fflush":  func(c *cCall) uint64 { c.alone.flush(); return 0 },
	}
}

func found(start uint64, index int) uint64 {
	if index < 0 {
		return 0
	}
	return start + uint64(index)
}

func leadingInteger(text string) uint64 {
	text = strings.TrimLeft(text, " \t\n\v\f\r")
	unsigned := strings.TrimLeft(text, "+-")
	n, _ := strconv.ParseInt(text[:len(text)-len(strings.TrimLeft(unsigned, "0123456789"))], 10, 64) // 0 if there is none
	return uint64(n)
}

func (c *cCall) malloc(size uint64) uint64 {
	if size > largestBlock {
		return 0
	}
	return c.heap().allocate(size, mallocAlign)
}

func (c *cCall) release(address uint64) []byte {
	block, wasAllocated := c.heap().free(address)
	if !wasAllocated && address != 0 {
		panic(otherFault("free of an address that malloc did not give"))
	}
	return block
}

// loadedHeap serves all loaded modules, since blocks pass between them and may outlive them.
var loadedHeap standalone

func (c *cCall) heap() *standalone {
	if c.goCall != nil {
		return &loadedHeap
	}
	return c.alone
}

// guard takes the start of a mapping for the guard of a stack, as exported procedures make them.
func (s *standalone) guard(start, size uint64) {
	s.mu.Lock()
	mapped := uint64(len(s.blocks[start]))
	s.mu.Unlock()
	s.addStack(stack{start, start + size, start + mapped})
}

func (s *standalone) unmap(start uint64) {
	s.free(start)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stacks = slices.DeleteFunc(s.stacks, func(known stack) bool { return known.guard == start })
}

func (c *cCall) sort(base, count, size, compare uint64) {
	copied := slices.Clone(c.bytesAt(base, count*size))
	elements := slices.Collect(slices.Chunk(copied, int(max(size, 1))))
	slices.SortStableFunc(elements, func(a, b []byte) int {
		call := &cFrame{function: compare, ints: [8]uint64{addressOf(&a[0]), addressOf(&b[0])}}
		c.callEntry(call)
		return int(int32(call.ints[0]))
	})
	copy(c.bytesAt(base, count*size), slices.Concat(elements...))
}

// write returns the length of the text, or -1. Only standard output and standard error are open.
func (s *standalone) write(descriptor uint64, text []byte) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := os.ErrInvalid
	switch int32(descriptor) {
	case standardOutput:
		_, err = s.stdout.Write(text)
	case standardError:
		_, err = os.Stderr.Write(text)
	}
	if err != nil {
		return math.MaxUint64
	}
	return uint64(len(text))
}

func (s *standalone) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.stdout.Flush() // as at C's exit, there is nobody to tell
}
