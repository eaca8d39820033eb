package cmm

// Layout describes a runtime to the compiler: where its tables keep things, and what inserted
// checks call. Each source file has its own, read from the constants that its headers define.
type Layout struct {
	// GHC is set when the code must fit GHC's runtime.
	GHC bool

	// A procedure with Checks starts by comparing the lowest address that it needs with the word at
	// BaseReg+CheckLimit. If that address is below, it stores a request of three words at
	// BaseReg+CheckRequest and jumps to CheckHandler, with its arguments untouched. The words are
	// that address, the procedure's own address, and a description of its arguments: bits 0 to 5
	// mark the gcptrs among R1 to R6, bits 8 to 23 count the stack words above Sp that precede the
	// return address, and bits 24 and up mark the gcptrs among those words.
	CheckLimit, CheckRequest int32
	CheckHandler             string
}
