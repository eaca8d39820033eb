//go:build linux

package differ_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var (
	intTypes   = []ir.Type{ir.I8, ir.I16, ir.I32, ir.I64}
	floatTypes = []ir.Type{ir.F32, ir.F64}
)

// operation is a statement that gives r0, r1 and so on their values, and what those must be.
type operation struct {
	format            string // with a %s for each operand
	operands, results []ir.Type
	meaning           func([3]uint64) [3]uint64
	divides           bool // by its last operand
}

func (o operation) String() string {
	var types []any
	for _, t := range o.operands {
		types = append(types, t)
	}
	return fmt.Sprintf(o.format, types...)
}

func holes(count int) string { return "(" + strings.Repeat(", %s", count)[2:] + ")" }

func expression(op ir.Op, result ir.Type, operands ...ir.Type) operation {
	return operation{
		format: "r0 = %%" + op.Name(result) + holes(len(operands)), operands: operands, results: []ir.Type{result},
		meaning: func(x [3]uint64) [3]uint64 { return [3]uint64{meaning(op, result, operands[0], x)} }, divides: op.IsDivision(),
	}
}

// expressions lists op at every type that it has.
func expressions(op ir.Op) (list []operation) {
	for _, t := range slices.Concat(intTypes, floatTypes) {
		for _, result := range slices.Concat(intTypes, floatTypes) {
			operands := slices.Repeat([]ir.Type{t}, op.Arity())
			candidates := [][]ir.Type{operands}
			if ir.Shl <= op && op <= ir.RotR {
				candidates = [][]ir.Type{{t, ir.I8}, {t, ir.I64}}
			} else if op == ir.Select {
				candidates = [][]ir.Type{{ir.I8, t, t}, {ir.I64, t, t}}
			}
			for _, operands := range candidates {
				if o := expression(op, result, operands...); o.isWellTyped() {
					list = append(list, o)
				}
			}
		}
	}
	return list
}

func (o operation) isWellTyped() bool {
	var params []string
	var names []any
	for i, t := range o.operands {
		params, names = append(params, fmt.Sprintf("%s a%d", t, i)), append(names, fmt.Sprint("a", i))
	}
	_, err := differ.Parse(fmt.Sprintf("f(%s) { %s r0; %s; return (); }", strings.Join(params, ", "),
		o.results[0], fmt.Sprintf(o.format, names...)))
	return err == nil
}

func primitive(p ir.Primitive) operation {
	signature := p.Signature()
	for i, t := range signature.Args {
		if t == ir.Void {
			signature.Args[i] = ir.I16
		}
	}
	return operation{
		format:   "(" + "r0, r1, r2"[:4*len(signature.Results)-2] + ") = prim %%" + p.String() + holes(len(signature.Args)),
		operands: signature.Args, results: signature.Results,
		meaning: func(x [3]uint64) [3]uint64 { return primitiveMeaning(p, x) },
		divides: ir.PrimQuotRem <= p.Prim && p.Prim <= ir.PrimQuotRemU2,
	}
}

// edges lists up to count values at which something changes, the most telling first.
func edges(t ir.Type, count int) (values []uint64) {
	if t.IsFloat() {
		largest := t.Float(t.FloatBits(math.Inf(1)) - 1)
		for _, x := range []float64{
			0, math.NaN(), -1, 0.1, math.Inf(1), math.Copysign(0, -1), 1, 2.5, largest, t.Float(1), math.Inf(-1), -0.5, 3, 2, 1.5,
			t.Float(t.FloatBits(0.5) - 1), t.Float(t.FloatBits(1) +
				1), -largest, 127.5, 128, -128.5, -129, 32768, -32769, 1<<23 + 1, 1<<52 + 1,
			1 << 31, -1 << 31, 1<<31 - 0.5, -1<<31 - 1, 1 << 32, 1 << 63, -1 << 63, t.Float(t.FloatBits(1<<63) - 1), 1 << 64,
		} {
			values = append(values, t.FloatBits(x))
		}
		return values[:min(count, len(values))]
	}
	sign, width := uint64(1)<<(t.Bits()-1), uint64(t.Bits())
	for _, x := range []uint64{
		0, t.Mask(), sign, 1, sign - 1, 7, 2, width, 0x5a3c96e1f00f1234, sign + 1, width - 1, t.Mask() - 1, 0x80, 1 << 31, 3, 10,
		0xff, 1<<32 - 1, 1 << 32, 1<<31 - 1, 0xffffffff80000000, width + 1, 0x1000, 0x8000, 1<<24 + 1, 1<<53 + 1, 1<<60 + 1<<36 + 1,
	} {
		if !slices.Contains(values, x&t.Mask()) {
			values = append(values, x&t.Mask())
		}
	}
	return values[:min(count, len(values))]
}

// row is one choice of operands, with the results that they must give.
type row struct{ operands, results [3]uint64 }

func (o operation) rows(values func(ir.Type) []uint64) []row {
	rows := []row{{}}
	for i, t := range o.operands {
		var longer []row
		choices := values(t)
		for _, r := range rows {
			for _, r.operands[i] = range choices {
				if r.operands[i] != 0 || !o.divides || i != len(o.operands)-1 {
					longer = append(longer, r)
				}
			}
		}
		rows = longer
	}
	for i := range rows {
		rows[i].results = o.meaning(rows[i].operands)
	}
	return rows
}

// A probe is a way to give an operation its operands, and to look at a result.
type probe struct {
	name       string
	fromMemory bool   // and not from a register whose upper bits hold something else
	test       string // a branch on the result; if empty, its value is kept
	want       func(t ir.Type, result uint64) uint64
}

var probes = []probe{
	{name: "as a value"},
	{name: "as a branch", test: "%s != 0", want: func(_ ir.Type, x uint64) uint64 { return truth(x != 0) }},
	{name: "from memory", fromMemory: true},
	{name: "as a sign", test: "%%lt(%s, 0)", want: func(t ir.Type, x uint64) uint64 { return x >> (t.Bits() - 1) }},
}

const junk = 0xa5c3e1f09687b4d2

// sweep is a program that applies one operation to many operands, which it reads from Go's memory.
type sweep struct {
	operation
	procs, calls strings.Builder
	input        []uint64
	trials       []trial // one for each row of input
	outputs      int
}

type trial struct {
	*row
	constants int // a bit for each operand that is a literal
	probes    []probe
}

// add tries rows, in a procedure for each choice of the constant operands.
func (s *sweep) add(rows []row, constants int, probes []probe) {
	var order [][3]uint64
	groups := map[[3]uint64][]*row{}
	for i := range rows {
		key := rows[i].operands
		for j := range key {
			key[j] *= uint64(constants >> j & 1)
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], &rows[i])
	}
	for _, key := range order {
		name, group := fmt.Sprint("p", len(s.trials)), groups[key]
		fmt.Fprintf(&s.calls, "call %s(in + %d, out + %d, %d);\n", name, 8*len(s.input), 8*s.outputs, len(group))
		fmt.Fprintf(&s.procs, "%s(bits64 in, bits64 out, bits64 n) {\n", name)
		for i, t := range s.results {
			fmt.Fprintf(&s.procs, "%s r%d; ", t, i)
		}
		s.procs.WriteString("next:\n")
		for i, p := range probes {
			s.writeProbe(p, key, constants, i*len(s.results))
		}
		if len(group) > 1 {
			fmt.Fprintf(&s.procs, "in = in + %d; out = out + %d; n = n - 1; if n != 0 goto next;\n",
				8*len(s.operands), 8*len(probes)*len(s.results))
		}
		s.procs.WriteString("return ();\n}\n")
		for _, r := range group {
			for i, t := range s.operands {
				s.input = append(s.input, r.operands[i]|junk&^t.Mask())
			}
			s.trials, s.outputs = append(s.trials, trial{r, constants, probes}), s.outputs+len(probes)*len(s.results)
		}
	}
}

func (s *sweep) writeProbe(p probe, literals [3]uint64, constants, slot int) {
	var operands []any
	for i, t := range s.operands {
		text := fmt.Sprintf("%s[in + %d]", t, 8*i)
		if constants>>i&1 != 0 {
			text = randprog.Literal(t, literals[i])
		} else if !p.fromMemory && !t.IsFloat() {
			text = fmt.Sprintf("%%lobits%d(bits64[in + %d])", t.Bits(), 8*i)
		}
		operands = append(operands, text)
	}
	fmt.Fprintf(&s.procs, s.format+";\n", operands...)
	for i, t := range s.results {
		result, offset := fmt.Sprint("r", i), 8*(slot+i)
		switch {
		case t.IsFloat():
			fmt.Fprintf(&s.procs, "%s[out + %d] = %s;\n", t, offset, result)
		case p.test != "":
			fmt.Fprintf(&s.procs, "if %s { bits64[out + %d] = 1; }\n", fmt.Sprintf(p.test, result), offset)
		default:
			fmt.Fprintf(&s.procs, "bits64[out + %d] = %s;\n", offset, result)
		}
	}
}

func (s *sweep) check(t *testing.T) {
	t.Helper()
	output := make([]uint64, s.outputs)
	m, err := differ.Parse(fmt.Sprintf("%schecksum() {\nbits64 in, out; in = %p; out = %p;\n%sreturn (0);\n}\n",
		&s.procs, s.input, output, &s.calls))
	if err != nil {
		t.Fatal(err)
	}
	for _, way := range differ.Ways(runtime.GOARCH) {
		clear(output)
		if _, err := way.Run(m, time.Minute); err != nil {
			t.Errorf("%s, %s: %v", s.operation, way.Flags, err)
		} else if wrong := s.firstWrong(output); wrong != "" {
			t.Errorf("%s, %s: %s", s.operation, way.Flags, wrong)
		}
	}
	runtime.KeepAlive(s.input)
}

func (s *sweep) firstWrong(output []uint64) string {
	for _, trial := range s.trials {
		for _, p := range trial.probes {
			for i, t := range s.results {
				got, want := output[i], trial.results[i]
				if p.test != "" && !t.IsFloat() {
					want = p.want(t, want)
				}
				if got != want && (!t.IsFloat() || !math.IsNaN(t.Float(got)) || !math.IsNaN(t.Float(want))) {
					return fmt.Sprintf("operands %#x (constant: %03b), r%d %s: got %#x, want %#x",
						trial.operands[:len(s.operands)], trial.constants, i, p.name, got, want)
				}
			}
			output = output[len(s.results):]
		}
	}
	return ""
}

// sweepEdges tries o on edge values: at run time, with each operand in turn a constant, and folded.
// Each constant costs a procedure, so fewer values serve as constants.
func sweepEdges(t *testing.T, o operation) {
	t.Helper()
	rows := func(count int) []row { return o.rows(func(t ir.Type) []uint64 { return edges(t, count) }) }
	arity := len(o.operands)
	s := &sweep{operation: o}
	s.add(rows([...]int{1: 99, 2: 99, 3: 12}[arity]), 0, probes)
	if arity > 1 {
		some := rows([...]int{2: effort(4, testenv.MoreInCI(8, 14), 99), 3: effort(2, testenv.MoreInCI(3, 5), 10)}[arity])
		for i := range arity {
			s.add(some, 1<<i, probes[:effort(2, 3, 4)])
		}
	}
	s.add(rows([...]int{1: 99, 2: effort(3, 5, 14), 3: effort(2, 3, 5)}[arity]), 1<<arity-1, probes[:2])
	s.check(t)
}

func TestEveryOperationOnEdgeValues(t *testing.T) {
	for op := ir.NoOp + 1; op < ir.NumOps; op++ {
		t.Run(op.String(), func(t *testing.T) {
			t.Parallel()
			list := expressions(op)
			if len(list) == 0 {
				t.Fatal("no type suits the operation")
			}
			for _, o := range list {
				sweepEdges(t, o)
			}
		})
	}
}

func TestEveryIntrinsicOnEdgeValues(t *testing.T) {
	for _, name := range ir.PrimNames() {
		if p, _ := ir.LookupPrim(name); ir.PrimPopcnt <= p.Prim && p.Prim <= ir.PrimMulOU {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				sweepEdges(t, primitive(p))
			})
		}
	}
}

func TestAllPairsOfBytes(t *testing.T) {
	bytes := make([]uint64, effort(40, testenv.MoreInCI(64, 256), 256))
	for i := range bytes {
		bytes[i] = uint64(i * 13 % 256)
	}
	for op := ir.NoOp + 1; op < ir.NumOps; op++ {
		for _, o := range expressions(op) {
			if !slices.Equal(o.operands, []ir.Type{ir.I8, ir.I8}) {
				continue
			}
			t.Run(op.String(), func(t *testing.T) {
				t.Parallel()
				s, rows := &sweep{operation: o}, o.rows(func(ir.Type) []uint64 { return bytes })
				s.add(rows, 0, probes[:effort(1, 1, 4)])
				if op.IsDivision() || thorough() {
					s.add(rows, 0b10, probes[:effort(1, 1, 2)])
				}
				if thorough() {
					s.add(rows, 0b01, probes[:2])
				}
				s.check(t)
			})
		}
	}
}

// A comparison must not take its flags from the arithmetic before it, nor move a constant to its
// other side, where that is right only without overflow.
func TestComparisonsOfArithmeticThatOverflows(t *testing.T) {
	for _, op := range []ir.Op{ir.Add, ir.Sub, ir.Mul, ir.And, ir.Shl, ir.ShrA} {
		for _, typ := range intTypes {
			t.Run(op.String()+"/"+typ.String(), func(t *testing.T) {
				t.Parallel()
				for compare := ir.Eq; compare <= ir.GeU; compare++ {
					s := &sweep{operation: operation{
						format:   "r0 = %%" + compare.String() + "(%%" + op.String() + "(%s, %s), %s)",
						operands: []ir.Type{typ, typ, typ}, results: []ir.Type{ir.I64},
						meaning: func(x [3]uint64) [3]uint64 {
							return [3]uint64{meaning(compare, ir.I64, typ, [3]uint64{meaning(op, typ, typ, x), x[2]})}
						},
					}}
					s.add(s.rows(func(t ir.Type) []uint64 { return edges(t, effort(3, testenv.MoreInCI(3, 5), 9)) }), 0b100, probes[:2])
					s.add(s.rows(func(t ir.Type) []uint64 { return edges(t, effort(1, testenv.MoreInCI(2, 4), 9)) }), 0b110, probes[:2])
					s.check(t)
				}
			})
		}
	}
}
