package ir

// InfoKind says which form of INFO_TABLE a procedure has.
type InfoKind uint8

// The forms of info table.
const (
	InfoPlain InfoKind = iota
	InfoConstr
	InfoFun
	InfoSelector
	InfoRet
)

// InfoTable is the table that lies in front of a procedure's code.
type InfoTable struct {
	Kind                  InfoKind
	Ptrs, NPtrs           uint32
	ClosureType           uint32
	Tag                   uint32 // InfoConstr
	FunType, Arity        uint32 // InfoFun
	Offset                uint64 // InfoSelector
	Frame                 []Type // InfoRet: the fields after the info pointer
	Description, TypeName string
}

// Closure types, for [InfoTable]. Cmm.h has the rest.
const (
	Constr   = 1  // a heap object with Ptrs pointers and then NPtrs other words
	RetSmall = 30 // a stack frame
	RetBig   = 31 // a stack frame with a bitmap of its own
	RetFun   = 32 // a stack frame whose size is not in its table

	UpdateFrame    = 33 // a stack frame like a RetSmall, as is the next
	CatchFrame     = 34
	UnderflowFrame = 35 // a stack frame whose first field is the address at which the stack goes on
	StopFrame      = 36 // the last frame of a stack
)
