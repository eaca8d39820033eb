//go:build linux

package differ_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// The sweep has a procedure for each operation and type. That runs it on rows in which every lane meets every pair of
// edge values, and hashes the results. The program has the right hashes in it.

// vectorCase is an expression on vectors of one type.
type vectorCase struct {
	text      string
	t, result ir.Type
	n         int
	meaning   laneMeaning
}

func (c vectorCase) String() string { return fmt.Sprintf("%s on %s", c.text, c.t) }

func (c vectorCase) isStore() bool { return strings.HasPrefix(c.text, "%store") }

// onEachLane adds the operations on scalars.
func onEachLane(meanings map[string]laneMeaning) {
	for op := ir.NoOp + 1; op < ir.Select; op++ {
		apply := func(r laneRow, i int, second uint64) uint64 {
			result := r.lane
			switch {
			case op.IsCondition():
				return -r.scalar(op, ir.I64, r.a[i], second)
			case op == ir.I2F:
				result = floatTypes[r.lane.Size()/8]
			case op == ir.F2I:
				result = ir.IntegerOfSize(r.lane.Size())
			case op == ir.Bitcast:
				return r.a[i]
			}
			return r.scalar(op, result, r.a[i], second, r.c[i])
		}
		name := "%" + op.String()
		if op.ResultTypes() != nil {
			name += "BITS"
		}
		meanings[name+"("+"a, b, c"[:3*op.Arity()-2]+")"] = func(r laneRow, i int) uint64 { return apply(r, i, r.b[i]) }
		if op.IsShiftOrRotation() {
			meanings[name+"(a, w)"] = func(r laneRow, i int) uint64 { return apply(r, i, r.w&63) }
			meanings[name+"(a, #)"] = func(r laneRow, i int) uint64 { return apply(r, i, uint64(r.n)) }
		}
	}
}

var vectorCases = sync.OnceValue(func() (cases []vectorCase) {
	meanings := maps.Clone(laneMeanings)
	onEachLane(meanings)
	for _, form := range slices.Sorted(maps.Keys(meanings)) {
		numbers := []int{0}
		if strings.Contains(form, "#") {
			numbers = []int{0, 1, 2, 3, 4, 7, 16, 17, 31, 63}
		}
		for _, t := range slices.DeleteFunc(ir.VectorTypes(), ir.Type.HasBestWidth) {
			for _, n := range numbers {
				pattern := strings.NewReplacer("[", "(", "]", ")", " ", ", ").Replace(fmt.Sprint(shufflePattern(n, t.Lanes())))
				c := vectorCase{t: t, result: t, n: n, meaning: meanings[form]}
				c.text = strings.NewReplacer("PATTERN#", t.MaskType().String()+pattern, "#", strconv.Itoa(n), "MASK", t.MaskType().String(),
					"TYPE", t.String(), "LANE", t.Lane().String(), "BITS", strconv.Itoa(t.Lane().Bits()), "SIZE", strconv.Itoa(t.Lane().Size())).Replace(form)
				if c.isStore() {
					cases = append(cases, c)
					continue
				}
				m, err := differ.Parse(fmt.Sprintf("f(%[1]s a, %[1]s b, %[1]s c, bits64 w, bits64 p) { return (%s); }", t, c.text))
				if err == nil {
					c.result = m.Procs[0].Results[0]
					cases = append(cases, c)
				}
			}
		}
	}
	return cases
})

func laneRows(lane ir.Type) (rows []laneRow) {
	values, words := edges(lane, testenv.MoreInCI(5, 35)), edges(ir.I64, 27)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range len(values)*len(values) + 8 {
		r := laneRow{lane: lane, w: words[i%len(words)]}
		for k := range ir.MaxVectorSize / lane.Size() {
			at := func(index int) uint64 {
				if i >= len(values)*len(values) {
					return random.Uint64() & lane.Mask() >> (i % 2 * (lane.Bits() - 5))
				}
				return values[index%len(values)]
			}
			r.a, r.b, r.c = append(r.a, at(i+k)), append(r.b, at(i/len(values)+2*k)), append(r.c, at(i/3+3*k))
		}
		if i%2 == 1 {
			r.w = random.Uint64()
		}
		rows = append(rows, r)
	}
	return rows
}

const hashFactor = 0x9e3779b97f4a7c15

// hash takes every NaN as 1.
func (c vectorCase) hash(rows []laneRow) (h uint64) {
	lane, count := c.result.Lane(), c.t.Lanes()
	for _, r := range rows {
		r.a, r.b, r.c, r.n = r.a[:count], r.b[:count], r.c[:count], c.n
		for i := range c.result.Lanes() {
			x := c.meaning(r, i) & lane.Mask()
			h = (h ^ h>>29 + when(lane.IsFloat() && math.IsNaN(lane.Float(x)), 1, x)) * hashFactor
		}
	}
	return h
}

// vectorSweep is a program whose checksum is 0, or else one more than the index of the first case that is wrong.
func vectorSweep(cases []vectorCase, hint string) string {
	var text, calls strings.Builder
	rows := map[ir.Type][]laneRow{}
	for _, lane := range slices.Concat(intTypes, floatTypes) {
		rows[lane] = laneRows(lane)
		bits, value := ir.IntegerOfSize(lane.Size()), "x"
		fmt.Fprintf(&text, "section \"rodata\" { rows_%s:\n", lane)
		for _, r := range rows[lane] {
			for _, x := range slices.Concat(r.a, r.b, r.c) {
				fmt.Fprintf(&text, "%s %d; ", bits, x)
			}
			fmt.Fprintf(&text, "bits64 %d;\n", r.w)
		}
		if lane.IsFloat() {
			value = "%select(%fne(%bitcast(x), %bitcast(x)), 1, x)"
		}
		fmt.Fprintf(&text, `}
			hash_%s(bits64 h, bits64 end) noinline {
				bits64 p; %[2]s x; p = out;
				next: x = %[2]s[p]; h = ((h ^ h >> 29) + %%zx64(%s)) * %d; p = p + %d;
				if (p < end) { goto next; }
				return (h);
			}
			`, lane, bits, value, uint64(hashFactor), lane.Size())
	}
	for i, c := range cases {
		statement, own := fmt.Sprintf("%s[out] = %s", c.result, c.text), rows[c.t.Lane()]
		if c.isStore() {
			statement = fmt.Sprintf("%s[out] = a; prim %s", c.t, c.text)
		}
		fmt.Fprintf(&text, `case%d() noinline %s {
			%[3]s a, b, c; bits64 w, p, h; p = rows_%[4]s + 32; h = 0;
			next: a = %[3]s[p - 32]; b = %[3]s[p]; c = %[3]s[p + 32]; w = bits64[p + 64];
			%[5]s;
			(h) = call hash_%s(h, out + %d); p = p + 104;
			if (p < rows_%[4]s + 104 * %[8]d) { goto next; }
			return (h);
		}
		`, i, hint, c.t, c.t.Lane(), statement, c.result.Lane(), c.result.Size(), len(own))
		fmt.Fprintf(&calls, "(h) = call case%d(); if (h != %d) { return (%d); }\n", i, c.hash(own), i+1)
	}
	return fmt.Sprintf(`%ssection "bss" { out: bits8[32]; }
		checksum() { bits64 h; %s return (0); }
		main() { (bits64 wrong) = call checksum(); bits64[out] = wrong; prim %%syscall(WRITE, 1, out, 8); return (0); }`, &text, &calls)
}

func TestSweepHasEveryVectorOperation(t *testing.T) {
	testenv.AnyHost(t)
	for op := range ir.NumLaneOps {
		isOf := func(c vectorCase) bool { return strings.HasPrefix(c.text, "%"+op.String()+"(") }
		if op != 0 && op.Op().IsWritten() && !slices.ContainsFunc(vectorCases(), isOf) {
			t.Errorf("the sweep lacks %%%s", op)
		}
	}
}

// levels are the processors that qemu stands for, each with no more features than its code may use.
var levels = []struct {
	name, target, model string
	cpu                 cmmc.CPU
}{
	{"x86-64", "amd64", "qemu64,-sse3,-cx16", cmmc.BaselineCPU},
	{"x86-64-v2", "amd64", "Nehalem", cmmc.X86V2CPU},
	{"x86-64-v3", "amd64", "Haswell,-aes,-pclmulqdq", cmmc.X86V3CPU},
	{"armv8", "arm64", "cortex-a53", cmmc.BaselineCPU},
	{"multiversion-amd64", "amd64", "max", cmmc.BaselineCPU},
	{"multiversion-arm64", "arm64", "neoverse-n1", cmmc.BaselineCPU},
}

func TestVectorOperationsOnEdgeValues(t *testing.T) {
	testenv.AnyHost(t)
	var cases []vectorCase
	for i, c := range vectorCases() {
		if i%testenv.MoreInCI(11, 1) == 0 {
			cases = append(cases, c)
		}
	}
	source := vectorSweep(cases, "HINT")
	parse := func(t *testing.T, target, hint string) *ir.Module {
		write := map[string]string{"amd64": "1", "arm64": "64"}[target]
		m, err := differ.Parse(strings.NewReplacer("HINT", hint, "WRITE", write).Replace(source))
		testenv.Check(t, err)
		return m
	}
	report := func(t *testing.T, wrong uint64) {
		if wrong != 0 {
			t.Errorf("%s is wrong", cases[wrong-1])
		}
	}
	for _, way := range differ.Ways(runtime.GOARCH) {
		t.Run(way.Flags, func(t *testing.T) {
			t.Parallel()
			wrong, err := way.Run(parse(t, "amd64", ""), 10*time.Minute)
			testenv.Check(t, err)
			report(t, wrong)
		})
	}
	for _, level := range levels {
		t.Run(level.name, func(t *testing.T) {
			t.Parallel()
			qemu, hint := testenv.Tool(t, "qemu-"+testenv.Machine(level.target)), ""
			if strings.HasPrefix(level.name, "multiversion") {
				hint = "multiversion"
			}
			executable, err := cmmc.Executable(parse(t, level.target, hint), &cmmc.Options{Target: level.target, CPU: level.cpu, Verify: true})
			testenv.Check(t, err)
			path := filepath.Join(t.TempDir(), "sweep")
			testenv.Check(t, os.WriteFile(path, executable, 0o755))
			out, err := exec.CommandContext(t.Context(), qemu, "-cpu", level.model, "-L", testenv.Sysroot(t, level.target), path).Output()
			testenv.Check(t, err)
			report(t, binary.LittleEndian.Uint64(out))
		})
	}
}
