package gopackage

// Only amd64 has levels. An export whose code differs between them has the better code, and starts with a test. If
// that fails, it leaves its frame and jumps to a second function. The flag is static, since in a plugin Go's
// assembler would reach any other through R15.

const levelTest = `	CMPB    hasV3<>(SB), $0
	JEQ     baseline
%s
baseline:
	RET     ·%s(SB)
`

const cpuAssembly = `
GLOBL hasV3<>(SB), NOPTR, $1

// func cmmSetV3(has bool)
TEXT ·cmmSetV3(SB), NOSPLIT, $0-1
	MOVB    has+0(FP), AX
	MOVB    AX, hasV3<>(SB)
	RET
// func cmmCPUID(leaf uint32) (a, b, c uint32)
TEXT ·cmmCPUID(SB), NOSPLIT, $0-20
	MOVL    leaf+0(FP), AX
	XORL    CX, CX
	CPUID
	MOVL    AX, a+8(FP)
	MOVL    BX, b+12(FP)
	MOVL    CX, c+16(FP)
	RET

// func cmmSavedState() uint32
TEXT ·cmmSavedState(SB), NOSPLIT, $0-4
	XORL    CX, CX
	XGETBV
	MOVL    AX, ret+0(FP)
	RET
`

const cpuDeclarations = `
func init() { cmmSetV3(cmmDetectV3()) }

// cmmSetV3 chooses the code for x86-64-v3 with AES and CLMUL. Until then, that for every processor runs.
func cmmSetV3(has bool)

func cmmDetectV3() bool {
	const (
		// CLMUL, SSSE3, FMA, SSE4.1, SSE4.2, POPCNT, AES, OSXSAVE, AVX
		basic = 1<<1 | 1<<9 | 1<<12 | 1<<19 | 1<<20 | 1<<23 | 1<<25 | 1<<27 | 1<<28

		later = 1<<3 | 1<<5 | 1<<8 // BMI1, AVX2, BMI2
		extended = 1 << 5 // LZCNT
		vectors = 1<<1 | 1<<2 // the system saves both halves of each register
	)
	lastLeaf, _, _ := cmmCPUID(0)
	_, _, c := cmmCPUID(1)
	if lastLeaf < 7 || c&basic != basic {
		return false
	}
	_, b, _ := cmmCPUID(7)
	_, _, c = cmmCPUID(0x80000001)
	return b&later == later && c&extended != 0 && cmmSavedState()&vectors == vectors
}

func cmmCPUID(leaf uint32) (a, b, c uint32)

func cmmSavedState() uint32
`
