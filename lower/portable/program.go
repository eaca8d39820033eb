// Package portable lowers optimised SSA to a language so plain that C and LLVM IR each need only a printer:
// functions of typed variables, labels and gotos, and objects of bytes and addresses.
//
// Every address is a word. No operation is left with an undefined case: shift counts are masked, divisors are
// tested, and conversions are written out. machine.go describes how procedures call each other.
package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
)

// Program is what one file defines. Each function and object has its own Number.
type Program struct {
	Funcs   []*Func
	Objects []*Object
	Imports []*Symbol // one for each name that it uses and does not define
	Labels  []*Symbol // the places in objects that other files may name
	Main    *Func     // if set, C's main calls it with argc and argv
}

// Symbol is the address of a Func, of a place in an Object, or of something that another file defines.
type Symbol struct {
	Name   string
	Func   *Func
	Object *Object
	Offset int64
	// These describe an import. One that is InLibrary is never a definition of the program's.
	InLibrary, Weak, ThreadLocal bool
}

// IsImport reports whether another file defines s.
func (s *Symbol) IsImport() bool { return s.Func == nil && s.Object == nil }

// Object is a run of memory. Whatever its pieces leave out is zero.
type Object struct {
	Name                  string // only a hint for the reader
	Number                int
	Size, Align           int64
	Pieces                []Piece // in order
	Writable, ThreadLocal bool
}

// Piece is some bytes of an object, or else a word that holds an address.
type Piece struct {
	Offset int64
	Bytes  []byte
	Symbol *Symbol
	Addend int64
	Zeros  int64 // the size of a gap: see [Object.Filled]
}

// End is the offset that follows p.
func (p *Piece) End() int64 {
	if p.Symbol != nil {
		return p.Offset + ir.WordSize
	}
	return p.Offset + int64(len(p.Bytes)) + p.Zeros
}

// Filled lists the pieces of o with a piece of Zeros in each gap. It covers at least a byte, as C requires.
func (o *Object) Filled() (pieces []Piece) {
	end := int64(0)
	padTo := func(offset int64) {
		if offset > end {
			pieces = append(pieces, Piece{Offset: end, Zeros: offset - end})
		}
	}
	for _, piece := range o.Pieces {
		padTo(piece.Offset)
		pieces = append(pieces, piece)
		end = piece.End()
	}
	padTo(max(o.Size, 1))
	return pieces
}

// Func is a function with the convention of C.
type Func struct {
	Name     string // only a hint for the reader, unless it is Visible
	Number   int
	Visible  bool
	Cold     bool
	Params   []*Var
	Result   ir.Type
	Vars     []*Var
	AreaSize int64 // the bytes of C stack to which Area points, at a multiple of 16
	Body     []Stmt
}

// Var is a parameter or a variable, of type I32, I64, F32 or F64.
type Var struct {
	Number   int
	Type     ir.Type
	Volatile bool
}

// These extend the operations of package ir. Of those, the arithmetic ones have operands of the result's type,
// which is at least 32 bits wide. Only a condition gives an I64 whatever its operands are.
const (
	Const        = ir.NumOps + iota // Bits
	Address                         // of Symbol, plus Bits
	Variable                        // the value of Var
	Area                            // see Func.AreaSize
	Load                            // from Args[0], which need not be aligned
	VolatileLoad                    // the same, but aligned, and never left out
)

// Expr is a tree of operations that have no effect.
type Expr struct {
	Op     ir.Op
	Type   ir.Type
	Args   []*Expr
	Bits   uint64
	Var    *Var
	Symbol *Symbol
}

// Label is a place in a function.
type Label int

// StmtKind says what a [Stmt] does.
type StmtKind uint8

// The kinds of statement.
const (
	Assign StmtKind = iota // Var = Args[0]
	Store                  // Args[1] at the address Args[0]
	Call                   // Var, unless it is nil, = Args[0](Args[1:]), as Callee describes

	// These take an address, then values of type Type. The old value goes to Var, unless that is nil.
	AtomicLoad
	AtomicStore
	Xchg
	CmpXchg
	FetchAdd
	FetchAnd
	FetchOr
	FetchXor

	Fence    // one that is Relaxed binds only the compiler
	Prefetch // of Args[0], with the locality Args[1]
	Syscall  // Var = that of Linux with the number Args[0] and six more words, or minus its errno

	Place       // of Labels[0]
	Goto        // Labels[0]
	If          // to Labels[0] unless Args[0] is 0, and otherwise to Labels[1]
	Switch      // on Args[0], to the label with the same index as one of Cases, or else to the last
	Return      // with Args[0], if there is one
	Unreachable // follows a call that does not return
	// Jump returns Args[0](machine, address, sp, r1) by a tail call. Without a promise of those, it stores sp
	// and r1 in the machine, and returns the address.
	Jump
)

// Stmt is one statement.
type Stmt struct {
	Kind   StmtKind
	Type   ir.Type
	Order  ir.Ordering
	Likely ir.Likelihood
	Var    *Var
	Args   []*Expr
	Labels []Label
	Cases  []uint64
	Callee Callee
	File   string // of the source, or empty
	Line   int
}

// DirectCallee is the symbol that a Call names, or nil if its address is computed.
func (s *Stmt) DirectCallee() *Symbol {
	if target := s.Args[0]; target.Op == Address && target.Bits == 0 {
		return target.Symbol
	}
	return nil
}

// Callee is what the types of a call's arguments and result do not say about its function.
type Callee struct {
	Fixed         int  // if not 0, it is variadic after so many parameters
	MayBeVariadic bool // it is unknown, and gets a float
	ReturnsTwice  bool
}

// EachExpr visits every expression of f.
func (f *Func) EachExpr(visit func(*Expr)) {
	var walk func(list []*Expr)
	walk = func(list []*Expr) {
		for _, e := range list {
			visit(e)
			walk(e.Args)
		}
	}
	for i := range f.Body {
		walk(f.Body[i].Args)
	}
}

// Identifier turns a name into letters, digits and underscores. It need not be unique.
func Identifier(name string) string {
	text := []byte(name)
	for i, c := range text {
		isPlain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !isPlain {
			text[i] = '_'
		}
	}
	return string(text)
}
