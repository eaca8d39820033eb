package ir

// StmtKind says what a [Stmt] does.
type StmtKind uint8

// The kinds of statement. Control goes on to the next statement unless a comment says otherwise.
const (
	StmtLabel  StmtKind = iota + 1 // places Label
	StmtAssign                     // Local = X
	StmtSetReg                     // Reg = X
	StmtStore                      // Type[X] = Y; an integer of another width is cut or zero-extended
	StmtGoto                       // to Label
	StmtIf                         // to Label if the integer X is not 0, and otherwise to Else
	StmtSwitch                     // on X, by Proc.Switches[Index]

	// These have their operands in Proc.Calls[Index].
	StmtCall    // Results = call Target(Args)
	StmtCCall   // Results = foreign "C" Target(Args)
	StmtPrim    // Results = Prim(Args)
	StmtJump    // jump Target(Frame)(Args); leaves the procedure
	StmtRawJump // jump Target [Live]; leaves the procedure, with Sp as it stands
	StmtReturn  // return (Args); leaves the procedure
	StmtPush    // opens a scope in which the words of Frame are on the stack

	StmtReserve // opens a scope in which Local points at X words of stack, aligned to the constant Y if there is one
	StmtEnd     // closes the innermost scope
	StmtTry     // opens a scope in which a throw sets Local, and goes to Else
	StmtPoll    // a preemption point in a try; lowering alone makes it
)

// Likelihood is the program's guess at whether a condition holds.
type Likelihood int8

// The guesses.
const (
	Unlikely Likelihood = iota - 1
	NoGuess
	Likely
)

// Stmt is one statement. Scopes nest by position in [Proc.Stmts]. A branch may leave a scope but
// not enter one, and no push stands inside a reserve.
type Stmt struct {
	Kind    StmtKind
	Type    Type // of the memory or register written
	Likely  Likelihood
	InTry   bool // a throw returns to its call or its poll; lowering alone sets it
	Pos     Pos
	X, Y    ExprID
	Index   int32 // a local, register, label, call or switch; for a store, a SignatureID
	Else    LabelID
	Inlined int32 // 0, or one more than an index into Proc.Inlined
	Scope   ScopeID
}

// Local is the variable that a StmtAssign, a StmtReserve or a StmtTry writes.
func (s *Stmt) Local() LocalID { return LocalID(s.Index) }

// Reg is the register that a StmtSetReg writes.
func (s *Stmt) Reg() Reg { return Reg(s.Index) }

// Label is the label of a StmtLabel, StmtGoto or StmtIf.
func (s *Stmt) Label() LabelID { return LabelID(s.Index) }

// IsTransfer reports whether s is a branch, a jump or a return, which control does not pass.
func (s *Stmt) IsTransfer() bool {
	return StmtGoto <= s.Kind && s.Kind <= StmtSwitch || StmtJump <= s.Kind && s.Kind <= StmtReturn
}

// OpensScope reports whether some StmtEnd belongs to s.
func (s *Stmt) OpensScope() bool {
	return s.Kind == StmtPush || s.Kind == StmtReserve || s.Kind == StmtTry
}

// HasCall reports whether s has its operands in [Proc.Calls].
func (s *Stmt) HasCall() bool { return StmtCall <= s.Kind && s.Kind <= StmtPush }

// EndOfScope finds the StmtEnd of the scope that a statement opens.
func EndOfScope(stmts []Stmt, opening int) int {
	for i, depth := opening, 0; ; i++ {
		if stmts[i].OpensScope() {
			depth++
		} else if stmts[i].Kind == StmtEnd {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
}

// Switch is the table of a StmtSwitch. A value with no case and no default traps, unless a range
// promises that there is none.
type Switch struct {
	Cases     []Case
	Default   LabelID // or NoLabel
	HasRange  bool
	Low, High uint64
	// OnAddress makes it a `goto *`: the value is the address of one of [Proc.Addressed]. It has no cases,
	// until lowering gives it one for each of those, by number.
	OnAddress bool
	Shares    []Share // from a profile, or nil
}

// Case sends one unsigned value to a label.
type Case struct {
	Value uint64
	Label LabelID
	Pos   Pos
}

// Call holds the operands of a statement that takes lists.
type Call struct {
	Target  ExprID
	Args    []ExprID
	Results []LocalID
	Frame   []ExprID // stack words, the lowest address first
	Live    RegSet   // StmtRawJump
	Word    ExprID   // StmtCall: a constant, or a symbol, kept in front of the frame table
	Prim    Prim
	Order   Ordering // of an atomic Prim

	Signature SignatureID // of a Target that was written Signature[address]

	Safety       Safety
	NeverReturns bool
	Errno        bool    // StmtCCall: the last of Results is errno
	ReturnsTwice bool    // StmtCCall: as setjmp does; lowering alone sets it
	Hints        []Hint  // StmtCCall: empty, or one for each argument
	Places       []Place // StmtCCall: empty, or one for each argument; lowering alone sets it
	ResultPlaces []Place // likewise

	// Structs is empty, or has an entry for each argument of a StmtCCall. Where that is not nil, the
	// argument is the address of a struct to pass by value. With StructResult, the first argument is
	// not passed: it is where the struct that the function returns is stored.
	Structs      []*CStruct
	StructResult bool

	Measured *Measure // StmtCall and StmtJump: from a profile, or nil
}

// OwnResults are those that the callee returns, which errno is not.
func (c *Call) OwnResults() []LocalID {
	if c.Errno {
		return c.Results[:len(c.Results)-1]
	}
	return c.Results
}

// Safety says whether other threads and the collector may run during a C call.
type Safety uint8

// The kinds of C call.
const (
	Unsafe Safety = iota
	Safe
	Interruptible
)

// Hint describes an argument of a C call.
type Hint uint8

// The hints. A narrow argument is sign-extended with HintSigned, and otherwise zero-extended.
const (
	NoHint Hint = iota
	HintPtr
	HintSigned
)

// Place overrides where the C convention puts a value that was part of a struct.
type Place uint8

// The places.
const (
	InOrder       Place = iota // the next register of its class, or else the next stack word
	OnStack                    // the next stack word
	ResultAddress              // the register for the address of a result in memory, where that is no argument's
	UpperHalf                  // of the register of the float before it; only an interpreter, which has no vectors, meets this
)

// PlaceAt is the place of the value with the given index, in a list of places that may be left out.
func PlaceAt(places []Place, index int) Place {
	if len(places) == 0 {
		return InOrder
	}
	return places[index]
}
