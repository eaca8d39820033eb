package amd64

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/asmtest"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

func newBackend() *backend { return &backend{encoder: encoder{buf: asmtest.NewBuffer()}} }

// patterns gives the operands that m takes: r is a register, x a float one, c is cl, m memory and
// i an immediate.
func (b *backend) checkGo(t *testing.T) {
	t.Helper()
	asmtest.CheckGo(t, "amd64", b.buf, TargetInGo(0).Go, func(line string) bool {
		return strings.HasPrefix(line, "VMOVAPS") && !strings.Contains(line, "(") // which has two encodings
	})
}

func patterns(m mnemonic) []string {
	for _, group := range []struct {
		first, last mnemonic
		patterns    []string
	}{
		{mov, mov, []string{"rr", "rm", "mr", "ri", "mi"}}, {movabs, movabs, []string{"ri"}},
		{lea, lea, []string{"rm"}}, {add, cmp, []string{"rr", "rm", "mr", "ri", "mi"}},
		{test, test, []string{"rr", "rm", "ri", "mi"}}, {adc, sbb, []string{"ri"}},
		{neg, not, []string{"r"}}, {imul3, imul3, []string{"rri", "rmi"}},
		{imulWide, div, []string{"r", "m"}}, {cltd, cqto, []string{""}}, {shl, ror, []string{"ri", "rc"}},
		{shlx, bzhi, []string{"rrr", "rmr"}}, {rorx, rorx, []string{"rri"}}, {bt, btc, []string{"rr", "ri"}},
		{andn, andn, []string{"rrr", "rrm"}}, {pdep, mulx, []string{"rrr", "rrm"}}, {bswap, bswap, []string{"r"}},
		{xchg, cmpxchg, []string{"mr"}}, {lock, lock, nil}, {prefetchnta, prefetcht0, []string{"m"}},
		{jmp, call, []string{"r", "m"}}, {push, pop, []string{"m"}}, {ret, xgetbv, []string{""}},
		{rep, rep, nil}, {stosq, movsq, []string{""}}, {fmov, fmov, []string{"xm", "mx"}},
		{movd, movq, []string{"rx", "xr"}}, {vfadd, vfmadd231, []string{"xxx", "xxm"}}, {fround, fround, []string{"xxi", "xmi"}},
		{cvtsi2ss, cvtsi2sd, []string{"xr", "xm"}}, {cvttss2si, cvttsd2si, []string{"rx"}},
		{fmov, cvtsd2ss, []string{"xx", "xm"}}, {setcc, cmovcc - 1, []string{"r"}},
	} {
		if group.first <= m && m <= group.last {
			return group.patterns
		}
	}
	return []string{"rr", "rm"}
}

var (
	displacements = []int32{0, 1, -128, 127, 128, -129, math.MinInt32, math.MaxInt32}
	immediates    = []int64{0, 1, 2, 31, -1, 127, 128, -128, -129, math.MaxInt16, math.MinInt16, math.MaxInt32, math.MinInt32}
)

// example makes the n'th choice of operands for a pattern. The choices have coprime periods.
func (b *backend) example(m mnemonic, size uint8, pattern string, n int) (operands [3]abi.Reg) {
	operands = [3]abi.Reg{none, none, none}
	for i, letter := range pattern {
		r := abi.Reg((n*(2*i+1) + i) % 17 % 16)
		switch letter {
		case 'r':
			operands[i] = r
			if r == rsp && m != lea {
				operands[i] = rax
			}
		case 'x':
			operands[i] = xmm0 + r
		case 'c':
			operands[i] = rcx
		case 'm':
			a := mach.At(abi.Reg(n%19%16), displacements[n%9%8])
			if index := abi.Reg(n % 23); index <= r15 && index != rsp {
				a.Index, a.Scale = index, 1<<(n%4)
				if n%7 == 0 {
					a.Base = none
				}
			}
			operands[i] = b.at(a)
		default:
			k := signed(immediates[n%len(immediates)], size)
			if m.has(byteImm) {
				k &= 31
			} else if m == movabs {
				k += 1 << 40
			}
			operands[i] = b.imm(k)
		}
	}
	return operands
}

func TestEveryInstructionAtItsLimits(t *testing.T) {
	testenv.AnyHost(t)
	b := newBackend()
	for m := mov; m < numMnemonics; m++ {
		for log, as := range instructions[m].as {
			if as == 0 || instructions[m].as == always(as) && log < 3 {
				continue
			}
			size := uint8(1) << log
			for _, pattern := range patterns(m) {
				for n := range 100 {
					b.value, b.address = 0, mach.Address{}
					operands, start := b.example(m, size, pattern, n), len(b.buf.Bytes)
					b.op3(m, size, operands[0], operands[1], operands[2])
					s := shape{
						mnemonic: m, size: size, operands: operands, base: b.address.Base, index: b.address.Index, scale: b.address.Scale,
					}
					if want := b.askLibrary(&s, int64(b.address.Disp), b.value); !bytes.Equal(b.buf.Bytes[start:], want) {
						t.Fatalf("%s %+v: the library gives %x, and the template %x", instructions[m].name, s, want, b.buf.Bytes[start:])
					}
				}
			}
		}
	}
	b.checkGo(t)
	asmtest.Check(t, "amd64", b.buf, b, "")
}

func TestOperandsThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct {
		m    mnemonic
		size uint8
		k    int64
	}{
		{and, 8, math.MaxUint32}, {add, 8, math.MaxInt32 + 1}, {mov, 8, math.MinInt32 - 1}, {mov, 1, 300},
		{cmp, 2, 1 << 16}, {shl, 8, 256}, {lea, 8, 2},
	} {
		b := newBackend()
		asmtest.Refused(t, instructions[c.m].name, func() { b.op2(c.m, c.size, rbx, b.imm(c.k)) })
	}
}

// Each branch is pushed out of its short form by the next, which golang-asm would not survive.
func TestChainOfGrowingBranches(t *testing.T) {
	b := newBackend()
	pending := b.buf.NewLabel()
	for range 22 {
		next := b.buf.NewLabel()
		b.branchIf(less, next)
		b.buf.Bind(pending)
		for range 125 {
			b.op0(cltd)
		}
		pending = next
	}
	b.op2(add, 8, rax, rax)
	b.buf.Bind(pending)
	asmtest.Check(t, "amd64", b.buf, b, "")
}

func TestLabelsOnEitherSideOfTheirReach(t *testing.T) {
	b := newBackend()
	for distance := 120; distance < 135; distance++ {
		for _, branch := range []func(code.Label){b.Goto, func(to code.Label) { b.branchIf(floatNotEqual, to) }} {
			behind, ahead := b.buf.NewLabel(), b.buf.NewLabel()
			branch(ahead)
			b.buf.Bind(behind)
			for range distance {
				b.op0(cltd)
			}
			b.buf.Bind(ahead)
			branch(behind)
		}
	}
	asmtest.Check(t, "amd64", b.buf, b, "")
}

func TestEveryVectorInstruction(t *testing.T) {
	testenv.AnyHost(t)
	b := newBackend()
	all := features{sse42: true, avx2: true, fma: true, aes: true, clmul: true}
	for i := movups; i < numSIMD; i++ {
		for n := range 240 {
			size, width := uint8(1)<<(n%4), uint8(xmmSize)<<(n/4%3/2)
			b.avx2 = n/4%3 > 0
			if i == movaps {
				b.MoveVector(xmm0+abi.Reg(n%17%16), xmm0+abi.Reg(n%19%16), int(width))
			} else if i != movapsBackwards && all.offers(i, size, int(width)) && (b.avx2 || !i.has(onlyVEX)) {
				operands := b.example(rorx, size, vectorPattern(i, n/12%2 == 0 || i == movups || i == movupsStore || i == pmaskmov || i == pmaskmovStore), n)
				b.simd(i, size, width, operands[0], operands[1], operands[2], xmm0+abi.Reg(n%16))
			}
		}
	}
	b.checkGo(t)
	asmtest.Check(t, "amd64", b.buf, b, "")
}

// vectorPattern is as patterns, for the first three operands of a vector instruction.
func vectorPattern(i simd, hasMemory bool) string {
	letters := simdInstructions[i].operands
	onlyRegisters := letters == "vmi" || letters == "Rm" || letters == "xm" || i == movToVector || i == movFromVector
	return strings.Map(func(letter rune) rune {
		switch {
		case hasMemory && !onlyRegisters && strings.ContainsRune("mMh", letter):
			return 'm'
		case letter == 'i':
			return letter
		case letter == 'R' || letter == 'M':
			return 'r'
		}
		return 'x'
	}, letters[:min(3, len(letters))])
}

func TestScalarsWithVEXPrefixes(t *testing.T) {
	testenv.AnyHost(t)
	b := newBackend()
	b.BeginProcedure(ymmSize)
	for m := fmov; m <= cvttsd2si; m++ {
		for _, pattern := range patterns(m) {
			for n := range 40 {
				size := uint8(4) << (n % 2)
				if instructions[m].as.at(size) != 0 {
					operands := b.example(m, size, pattern, n)
					b.op3(m, size, operands[0], operands[1], operands[2])
				}
			}
		}
	}
	b.checkGo(t)
	asmtest.Check(t, "amd64", b.buf, b, "")
}
