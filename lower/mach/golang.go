package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
)

// GoSyntax is how a target prints its code for Go's assembler. Only a target whose code runs on a goroutine's
// stack has one. Its Sp is then MachSp, and its Backend is a GoBackend.
type GoSyntax struct {
	// AppendItem writes an instruction or a ref, or nothing if Go's assembler needs none. The encoding starts
	// with the instruction's bytes.
	AppendItem   func(text []byte, item *code.Item, encoding []byte, names code.Names) []byte
	StackPointer string
	// CallsWithoutFrame is set if a call leaves its return address on the stack, where Go's tracebacks find it.
	CallsWithoutFrame bool
}

// GoField is a word or less of a Go function's arguments or results, which Go passes to assembly on the stack.
type GoField struct {
	Name   string // as go vet wants it, such as xs_len
	Offset int
	Type   ir.Type
}

// GoSignature has a field for each parameter and result of a procedure.
type GoSignature struct{ Params, Results []GoField }

// GoBackend adds what only Go's assembler can encode.
type GoBackend interface {
	LoadField(dst abi.Reg, from GoField)
	StoreField(to GoField, src abi.Reg)
	// LoadGoroutine puts the address of the runtime's g in BaseReg.
	LoadGoroutine()
	// BranchOnSign branches if the word's being negative equals `when`.
	BranchOnSign(word Address, when bool, to code.Label)
	// BranchIfOdd tests the lowest bit of a register.
	BranchIfOdd(r abi.Reg, to code.Label)
	// LoadSaveArea puts the address of GoSaveArea in BaseReg. UnlockSaveArea needs it there.
	LoadSaveArea()
	LockSaveArea(busy code.Label)
	UnlockSaveArea()
}

// GoSaveArea is a symbol of so many zero bytes, which the file of assembly must define. Its first word is a lock.
const (
	GoSaveArea      = "saved<>(SB)"
	GoSaveAreaBytes = 1024
)
