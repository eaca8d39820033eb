package syntax

// The limits that docs/diagnostics.md lists.
const (
	maxNesting      = 10_000 // brackets, blocks and prefix operators
	maxIncludeDepth = 200
	maxMacroNesting = 1000
	maxMacroParams  = 1000

	// Preprocessing a file may take baseWork steps, and workPerByte more for each byte of it and of
	// its headers. A step is a token that a macro makes or takes, or a byte that is pasted,
	// stringized or included again.
	baseWork       = 1 << 23
	workPerByte    = 16
	workPerInclude = 256

	literalBytesPerStep = 8
)

// MaxFileSize is the size in bytes of the largest source file.
const MaxFileSize = 256 << 20
