package arm64

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/testing/asmtest"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

func newBackend() *backend { return &backend{encoder: encoder{buf: asmtest.NewBuffer()}} }

func (b *backend) check(t *testing.T) {
	t.Helper()
	asmtest.Check(t, "arm64", b.buf, b, Target(isa.LSE).ListingPrologue)
}

func (b *backend) checkGo(t *testing.T) {
	t.Helper()
	asmtest.CheckGo(t, "arm64", b.buf, TargetInGo(0).Go, regexp.MustCompile(`^(MOVD \$|FMOV. (ZR|\$\(2e))`).MatchString) // constants
}

// bitmasks lists every logical immediate of a size, from the definition.
func bitmasks(size uint8) (masks []int64) {
	for element := 2; element <= 8*int(size); element *= 2 {
		for ones := 1; ones < element; ones++ {
			var pattern uint64
			for at := 0; at < 64; at += element {
				pattern |= (1<<ones - 1) << at
			}
			for turn := range element {
				masks = append(masks, int64(bits.RotateLeft64(pattern, turn)&(1<<(8*size)-1)))
			}
		}
	}
	return masks
}

type setting struct {
	imm int64
	mod uint8
}

// settings lists values at the limits of what an instruction takes.
func settings(op mnemonic, size uint8) (list []setting) {
	top, step := 8*int64(size)-1, int64(size)
	switch op {
	case lslImm, lsrImm, asrImm:
		return []setting{{1, uint8(top)}, {top, 1}}
	case sxtb, sxth, sxtw:
		return []setting{{0, 8 << (op - sxtb)}}
	}
	switch instructions[op].layout {
	case shifted:
		return []setting{{}, {1, shiftLeft}, {top, shiftRight}, {5, shiftArithmetic}}
	case extended:
		return []setting{{0, 0}, {4, 1}, {1, 2}, {2, 4}, {3, 5}, {4, 6}}
	case addend:
		return []setting{{}, {imm: 1}, {imm: 0xfff}, {imm: 0x1000}, {imm: 0xfff000}}
	case bitmask:
		for _, mask := range bitmasks(size) {
			list = append(list, setting{imm: mask})
		}
		return list
	case halfword:
		return []setting{{}, {0xffff, 0}, {1, uint8(top) &^ 15}}
	case extract, insert:
		return []setting{{0, 1}, {top, 1}, {1, uint8(top)}, {3, 7}}
	case rotation:
		return []setting{{imm: 1}, {imm: top}}
	case choice, truth:
		for c := range conditionNames {
			list = append(list, setting{mod: uint8(c)})
		}
		return list
	case floatImm:
		for _, x := range []float64{0.125, -0.125, 1, 1.9375, 2, -31} {
			list = append(list, setting{imm: int64(math.Float64bits(x))})
		}
		return list
	case scaled:
		return []setting{{}, {imm: step}, {imm: 0xfff * step}}
	case unscaled:
		return []setting{{imm: -256}, {imm: -1}}
	case paired:
		return []setting{{imm: -64 * step}, {}, {imm: 63 * step}}
	case indexed:
		return []setting{{}, {mod: min(size-1, 1)}, {int64(mach.Signed32), min(size-1, 1)}, {imm: int64(mach.Unsigned32)}}
	case ordered, orderedCAS:
		if op >= swp {
			return []setting{{}, {mod: acquire}, {mod: release}, {mod: acquire | release}}
		}
	default:
	}
	return []setting{{}}
}

// example fills the registers that op has, with their classes.
func example(op mnemonic, size uint8, regs [4]abi.Reg) inst {
	i := inst{op: op, size: size}
	for n, field := range []struct {
		reg     *abi.Reg
		letters string
		isInt   bool
	}{
		{&i.d, "dDT", op == fmovToInt || op == fcvtzsFrom32 || op == fcvtzsFrom64},
		{&i.n, "nNWU", op == fmovToFloat || op == scvtfFrom32 || op == scvtfFrom64 || op >= ldr},
		{&i.m, "mVEX", op >= ldr},
		{&i.a, "a", false},
	} {
		if strings.ContainsAny(instructions[op].operands, field.letters) {
			*field.reg = regs[n]
			if (fmov <= op && op <= addv || fldr <= op && op < ldrs32) && !field.isInt {
				*field.reg += v0
			}
		}
	}
	return i
}

func TestEveryInstructionAtItsLimits(t *testing.T) {
	testenv.AnyHost(t)
	b := newBackend()
	for op := mov; op < numMnemonics; op++ {
		about := &instructions[op]
		for log, as := range about.as {
			size, known := uint8(1)<<log, about.as != bySize{}
			if qldr <= op && op < ldrs32 && size == 8 {
				size = 16
			}
			anySize := about.layout == ordered || about.layout == orderedCAS
			if about.name == "" || about.layout == symbolic || as == 0 && (known || !anySize && size < 8) {
				continue
			}
			for n, s := range settings(op, size) {
				for _, regs := range [][4]abi.Reg{{1, 2, 3, 4}, {30, 27, 21, 10}}[n%2:] {
					i := example(op, size, regs)
					i.imm, i.mod = s.imm, s.mod
					b.put(i)
					// The library takes 0 for a register, and has its own ways to scale an index.
					if known && about.layout != indexed && (i.imm != 0 || about.layout == plain) && b.askLibrary(&i) != b.encode(&i) {
						t.Errorf("%s: the library gives %#x, and the template %#x", i.AppendGNU(nil, nil), b.askLibrary(&i), b.encode(&i))
					}
				}
			}
		}
	}
	b.checkGo(t)
	b.check(t)
}

func TestOnlyBitmasksAreTakenForThem(t *testing.T) {
	for _, size := range []uint8{4, 8} {
		valid := map[int64]bool{}
		for _, mask := range bitmasks(size) {
			valid[mask] = true
		}
		for mask := range valid {
			for bit := range 8 * size {
				if k := mask ^ 1<<bit; isBitmask(k, size) != valid[k] {
					t.Fatalf("isBitmask(%#x, %d) is %v", k, size, !valid[k])
				}
			}
		}
	}
}

func TestOperandsThatDoNotFitAreRefused(t *testing.T) {
	for _, i := range []inst{
		{op: addImm, imm: 0x1001}, {op: addImm, imm: -1}, {op: cmpImm, imm: 1 << 24}, {op: andImm, imm: 5}, {op: andImm},
		{op: add, imm: 64}, {op: addExt, imm: 5}, {op: movz, imm: 1 << 16}, {op: ubfx, imm: 60, mod: 5},
		{op: ldr, imm: 4}, {op: ldr, imm: 1 << 15}, {op: str.in(unscaledMode), imm: 256}, {op: str.in(pairMode), imm: 512},
		{op: fmovImm, d: v0, imm: int64(math.Float64bits(0.1))},
	} {
		i.size = 8
		asmtest.Refused(t, instructions[i.op].name, func() { newBackend().put(i) })
	}
	asmtest.Refused(t, "a jump of 128 MiB", func() {
		newBackend().AppendRef(nil, code.Ref{Kind: refJump, Arg: jumpOpcode}, instSize, 1<<27)
	})
}

func TestAnyOffsetAndConstant(t *testing.T) {
	b := newBackend()
	for _, k := range asmtest.Limits(30) {
		for _, base := range []abi.Reg{sp, 27} {
			at := mach.At(base, int32(k))
			b.Load(v0, at)
			b.Store(at, sp)
			b.LoadAddress(sp, at)
		}
	}
	for _, k := range asmtest.Limits(64) {
		b.Const(x0, ir.I64, uint64(k))
		b.Const(v0, ir.F64, uint64(k))
	}
	b.check(t)
}

func TestLabelsOnEitherSideOfTheirReach(t *testing.T) {
	b := newBackend()
	b.Const(v0, ir.F64, math.Float64bits(math.Pi))
	skip := func(size int) {
		b.buf.Bytes = append(b.buf.Bytes, make([]byte, size)...)
		b.buf.Record(zeros(size))
	}
	bit := mach.Placed{Inst: &mach.Inst{Op: mach.TargetOp(formBranchBit, tst), Imm: 33}, Operands: []mach.Operand{{Reg: 5}}}
	for _, reach := range []int{1 << 15, 1 << 20} {
		behind, ahead := b.buf.NewLabel(), b.buf.NewLabel()
		b.buf.Bind(behind)
		for _, to := range []code.Label{ahead, behind} {
			for range 40 {
				b.Branch(&bit, true, to)
				b.branchIf(higher, to)
				b.branchIfZero(equal, 4, 7, to)
				b.LabelAddress(9, ahead)
			}
			if to == ahead {
				skip(reach - 1000)
			}
		}
		b.buf.Bind(ahead)
		skip(4)
	}
	for _, size := range []int{1<<20 - 8, 1<<20 - 4, 1<<20 + 5000, 1<<24 + 5000} {
		ahead := b.buf.NewLabel()
		b.LabelAddress(9, ahead)
		skip(size)
		b.buf.Bind(ahead)
	}
	b.check(t)
}

func TestEveryVectorInstruction(t *testing.T) {
	testenv.AnyHost(t)
	b := newBackend()
	for i := vadd; i < numSIMD; i++ {
		about := &simdInstructions[i]
		for size := uint8(1); size <= 8; size *= 2 {
			widens, isFloat := strings.ContainsAny(about.operands, "DN"), about.sizing == floatSized || about.sizing == factorIndex
			isPolynomial := i == vpmull || i == vpmull2
			if isPolynomial && size != 8 || size == 8 && (widens && !isPolynomial || i == vurhadd || i == vaddv || i == vmul || i == vmla || i == vrev64 || vsmin <= i && i <= vumax) || size < 4 && isFloat ||
				size > 1 && about.sizing >= byteIndex {
				continue
			}
			if i == vcrc32c {
				b.putVector(i, size, 0, 17, 30, 7)
				continue
			}
			limits := []int64{0}
			if strings.ContainsAny(about.operands, "ilk") {
				width := 8 * int64(size)
				limits = []int64{1, [...]int64{leftShift: width - 1, width - 1, 16/int64(size) - 1, 16/int64(size) - 1, byteIndex: 15, 255}[about.sizing]}
			}
			for _, imm := range limits {
				n, m := v0+30, abi.Reg(0)
				if i == vdupWord {
					n = 30
				} else if i == vmovi || i == readFeatures {
					n = 0
				} else if i == vmov || strings.ContainsAny(about.operands, "mzk") {
					m = n - abi.Reg(7*strings.Count(about.operands, "m"))
				}
				d := v0 + 17
				if i == readFeatures {
					d = 17
				}
				b.putVector(i, size, imm, d, n, m)
			}
		}
	}
	b.checkGo(t)
	b.check(t)
}

// zeros stands for so many bytes of code.
type zeros int

func (n zeros) AppendGNU(text []byte, _ code.Names) []byte {
	return fmt.Appendf(text, ".zero %d", int(n))
}
