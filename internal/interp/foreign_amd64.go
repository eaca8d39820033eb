package interp

const cIntRegs = 6

var thunkCode = [16]byte{
	0x4c, 0x8d, 0x15, 0x09, 0, 0, 0, // lea r10, the words after this code
	0x41, 0xff, 0x22, // jmp [r10]
}
