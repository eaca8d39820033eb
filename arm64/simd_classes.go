package arm64

// These are the encoding classes of the Arm Architecture Reference Manual, under its names for their fields. Each gives
// the bits that tell one instruction from another. putVector adds the registers, the size of the lanes, and Q.
//
// The size that a row gives is 0b00 where that of the lanes fills the field. For floats its upper bit is part of the opcode.

// wholeVectors is Q. Without it, an instruction takes or gives the lower half of a register.
const wholeVectors = 1 << 30

// advancedSIMD is common to the classes of "Data Processing -- Scalar Floating-Point and Advanced SIMD" that work on vectors.
const advancedSIMD = 0b0111 << 25

// "Advanced SIMD three same"
func threeSame(u, size, opcode uint32) uint32 {
	return u<<29 | advancedSIMD | size<<22 | 1<<21 | opcode<<11 | 1<<10
}

// "Advanced SIMD three different"
func threeDifferent(u, opcode uint32) uint32 { return u<<29 | advancedSIMD | 1<<21 | opcode<<12 }

// "Advanced SIMD two-register miscellaneous"
func twoRegisters(u, size, opcode uint32) uint32 {
	return u<<29 | advancedSIMD | size<<22 | 0b10000<<17 | opcode<<12 | 0b10<<10
}

// "Advanced SIMD across lanes"
func acrossLanes(u, opcode uint32) uint32 {
	return u<<29 | advancedSIMD | 0b11000<<17 | opcode<<12 | 0b10<<10
}

// "Cryptographic AES"
func cryptoAES(opcode uint32) uint32 { return advancedSIMD | 0b10100<<17 | opcode<<12 | 0b10<<10 }

// "Advanced SIMD shift by immediate"
func shiftByImmediate(u, opcode uint32) uint32 {
	return u<<29 | advancedSIMD | 1<<24 | opcode<<11 | 1<<10
}

// "Advanced SIMD modified immediate"
func modifiedImmediate(op, cmode uint32) uint32 {
	return op<<29 | advancedSIMD | 1<<24 | cmode<<12 | 1<<10
}

// "Advanced SIMD vector x indexed element"
func byElement(u, size, opcode uint32) uint32 {
	return u<<29 | advancedSIMD | 1<<24 | size<<22 | opcode<<12
}

// "Advanced SIMD copy"
func laneCopy(imm4 uint32) uint32 { return advancedSIMD | imm4<<11 | 1<<10 }

// "Advanced SIMD permute"
func permute(opcode uint32) uint32 { return advancedSIMD | opcode<<12 | 0b10<<10 }

const (
	vectorExtract = 1<<29 | advancedSIMD // "Advanced SIMD extract"
	tableLookup   = advancedSIMD         // "Advanced SIMD table lookup", in one register
)

// "Data-processing (2 source)"
func twoSources(opcode uint32) uint32 { return 0b11010110<<21 | opcode<<10 }

// "System register move", from the register that the fields name
func systemRegister(op0, op1, crn, crm, op2 uint32) uint32 {
	const reads = 1 << 21
	return 0b1101010100<<22 | reads | op0<<19 | op1<<16 | crn<<12 | crm<<8 | op2<<5
}

// vectorStores are those of a whole register, in the classes of "Loads and Stores".
var vectorStores = [numModes]uint32{
	scaledMode:    vectorStore | 1<<24,                         // "register (unsigned immediate)"
	unscaledMode:  vectorStore,                                 // "register (unscaled immediate)"
	indexedMode:   vectorStore | 1<<21 | wholeIndex | 0b10<<10, // "register (register offset)"
	preIndexMode:  vectorStore | stepsBefore,
	postIndexMode: vectorStore | stepsAfter,
	pairMode:      0b10<<30 | 0b101<<27 | vectorRegister | 0b010<<23, // "register pair (offset)", with opc for 128 bits
}

const (
	vectorRegister = 1 << 26                               // V
	vectorStore    = 0b111<<27 | vectorRegister | 0b10<<22 // with opc for 128 bits
	wholeIndex     = 0b011 << 13                           // the option LSL
)
