package ir

import (
	"maps"
	"slices"
	"strconv"
)

// typing is the rule that relates an operation's operands to its result.
type typing uint8

const (
	intArith     typing = iota // integers of one width, and so is the result
	intShift                   // an integer and a count of any width
	intToWord                  // integers of one width; the result is a word
	wordArith                  // words only
	floatArith                 // floats of one width, and so is the result
	floatToWord                // floats of one width; the result is a word
	intToInt                   // conversions, whose names end in the result's width
	floatToFloat               //
	floatToInt                 //
	intToFloat                 //
	sameBits                   // an integer for a float of its width, or the reverse
	choice                     // an integer, then two values of one type
	byLaneRow                  // a LaneOp
)

type opInfo struct {
	name             string
	infix            string // its operator, if it has one
	arity            int
	typing           typing
	swapped, negated Op
}

// An operation commutes if it is its own swapped form.
var scalarOps = [NumOps]opInfo{
	NoOp:    {name: "noop"},
	Add:     {"add", "+", 2, intArith, Add, NoOp},
	Sub:     {"sub", "-", 2, intArith, NoOp, NoOp},
	Mul:     {"mul", "*", 2, intArith, Mul, NoOp},
	MulHi:   {"mulhi", "", 2, intArith, MulHi, NoOp},
	MulHiU:  {"mulhiu", "", 2, intArith, MulHiU, NoOp},
	Neg:     {"neg", "", 1, intArith, NoOp, NoOp},
	And:     {"and", "&", 2, intArith, And, NoOp},
	Or:      {"or", "|", 2, intArith, Or, NoOp},
	Xor:     {"xor", "^", 2, intArith, Xor, NoOp},
	Com:     {"com", "", 1, intArith, NoOp, NoOp},
	Quot:    {"quot", "", 2, intArith, NoOp, NoOp},
	Rem:     {"rem", "", 2, intArith, NoOp, NoOp},
	DivU:    {"divu", "/", 2, intArith, NoOp, NoOp},
	ModU:    {"modu", "%", 2, intArith, NoOp, NoOp},
	DivWide: {"divwide", "", 3, wordArith, NoOp, NoOp},

	Shl:  {"shl", "<<", 2, intShift, NoOp, NoOp},
	ShrL: {"shrl", ">>", 2, intShift, NoOp, NoOp},
	ShrA: {"shra", "", 2, intShift, NoOp, NoOp},
	RotL: {"rotl", "", 2, intShift, NoOp, NoOp},
	RotR: {"rotr", "", 2, intShift, NoOp, NoOp},

	Eq:           {"eq", "==", 2, intToWord, Eq, Ne},
	Ne:           {"ne", "!=", 2, intToWord, Ne, Eq},
	Lt:           {"lt", "", 2, intToWord, Gt, Ge},
	Le:           {"le", "", 2, intToWord, Ge, Gt},
	Gt:           {"gt", "", 2, intToWord, Lt, Le},
	Ge:           {"ge", "", 2, intToWord, Le, Lt},
	LtU:          {"ltu", "<", 2, intToWord, GtU, GeU},
	LeU:          {"leu", "<=", 2, intToWord, GeU, GtU},
	GtU:          {"gtu", ">", 2, intToWord, LtU, LeU},
	GeU:          {"geu", ">=", 2, intToWord, LeU, LtU},
	AddOverflows: {"addoflo", "", 2, intToWord, AddOverflows, NoOp},
	SubOverflows: {"suboflo", "", 2, intToWord, NoOp, NoOp},
	MulOverflows: {"muloflo", "", 2, intToWord, MulOverflows, NoOp},
	FEq:          {"feq", "", 2, floatToWord, FEq, NoOp},
	FNe:          {"fne", "", 2, floatToWord, FNe, NoOp},
	FLt:          {"flt", "", 2, floatToWord, FGt, NoOp},
	FLe:          {"fle", "", 2, floatToWord, FGe, NoOp},
	FGt:          {"fgt", "", 2, floatToWord, FLt, NoOp},
	FGe:          {"fge", "", 2, floatToWord, FLe, NoOp},

	FAdd:   {"fadd", "", 2, floatArith, FAdd, NoOp},
	FSub:   {"fsub", "", 2, floatArith, NoOp, NoOp},
	FMul:   {"fmul", "", 2, floatArith, FMul, NoOp},
	FQuot:  {"fquot", "", 2, floatArith, NoOp, NoOp},
	FNeg:   {"fneg", "", 1, floatArith, NoOp, NoOp},
	FAbs:   {"fabs", "", 1, floatArith, NoOp, NoOp},
	FSqrt:  {"fsqrt", "", 1, floatArith, NoOp, NoOp},
	FMA:    {"fmadd", "", 3, floatArith, NoOp, NoOp},
	FFloor: {"ffloor", "", 1, floatArith, NoOp, NoOp},
	FCeil:  {"fceil", "", 1, floatArith, NoOp, NoOp},
	FTrunc: {"ftrunc", "", 1, floatArith, NoOp, NoOp},
	FRound: {"fround", "", 1, floatArith, NoOp, NoOp},
	FMSub:  {"fmsub", "", 3, floatArith, NoOp, NoOp},
	FNMAdd: {"fnmadd", "", 3, floatArith, NoOp, NoOp},
	FNMSub: {"fnmsub", "", 3, floatArith, NoOp, NoOp},
	FMin:   {"fmin", "", 2, floatArith, NoOp, NoOp},
	FMax:   {"fmax", "", 2, floatArith, NoOp, NoOp},

	Lobits:  {"lobits", "", 1, intToInt, NoOp, NoOp},
	Zx:      {"zx", "", 1, intToInt, NoOp, NoOp},
	Sx:      {"sx", "", 1, intToInt, NoOp, NoOp},
	F2F:     {"f2f", "", 1, floatToFloat, NoOp, NoOp},
	F2I:     {"f2i", "", 1, floatToInt, NoOp, NoOp},
	I2F:     {"i2f", "", 1, intToFloat, NoOp, NoOp},
	Bitcast: {"bitcast", "", 1, sameBits, NoOp, NoOp},

	Popcnt: {"popcnt", "", 1, intToWord, NoOp, NoOp},
	Clz:    {"clz", "", 1, intToWord, NoOp, NoOp},
	Ctz:    {"ctz", "", 1, intToWord, NoOp, NoOp},
	Pdep:   {"pdep", "", 2, intToWord, NoOp, NoOp},
	Pext:   {"pext", "", 2, intToWord, NoOp, NoOp},
	Bswap:  {"bswap", "", 1, intArith, NoOp, NoOp},
	Bitrev: {"bitrev", "", 1, intArith, NoOp, NoOp},
	Select: {"select", "", 3, choice, NoOp, NoOp},
}

var ops = func() (table [1 << 8]opInfo) {
	copy(table[:], scalarOps[:])
	for op, row := range laneOps {
		table[LaneOp(op).Op()] = opInfo{name: row.name, arity: len(row.operands), typing: byLaneRow}
	}
	return table
}()

// IsWritten reports whether a program can write op as %name.
func (op Op) IsWritten() bool { return NoOp < op && op < NumOps || laneOps[op.LaneOp()].written }

// String is op's name in Cmm, without the width that ends the name of a conversion.
func (op Op) String() string { return ops[op].name }

// Name is op's name in Cmm when its result has the given type: "add", "zx64".
func (op Op) Name(result Type) string {
	if op.ResultTypes() == nil {
		return op.String()
	}
	return op.String() + strconv.Itoa(result.Lane().Bits())
}

// Arity is the number of op's operands.
func (op Op) Arity() int { return ops[op].arity }

// Commutes reports whether op has two operands whose order does not matter.
func (op Op) Commutes() bool { return op != NoOp && op.Swapped() == op }

// Swapped is the operation that gives op's result with the two operands exchanged, or NoOp.
func (op Op) Swapped() Op {
	if !op.IsLanguageOp() {
		return NoOp
	}
	return ops[op].swapped
}

// Negated is the integer comparison that holds just when op does not, or NoOp.
func (op Op) Negated() Op {
	if !op.IsLanguageOp() {
		return NoOp
	}
	return ops[op].negated
}

// ResultTypes lists the results that a conversion can name, and is nil for any other operation.
func (op Op) ResultTypes() []Type {
	switch ops[op].typing {
	case intToInt, floatToInt:
		return integers
	case floatToFloat, intToFloat:
		return floats
	}
	return nil
}

type namedOp struct {
	op     Op
	result Type
}

var opsByName = func() map[string]namedOp {
	byName := make(map[string]namedOp, 2*NumOps)
	// The names of later versions of GHC.
	byName["mulmayoflo"] = namedOp{op: MulOverflows}
	byName["w2f_bitcast"] = namedOp{op: Bitcast}
	byName["f2w_bitcast"] = namedOp{op: Bitcast}
	for op := NoOp + 1; op < NumLaneOps.Op(); op++ {
		if op.IsWritten() && op.ResultTypes() == nil {
			byName[op.String()] = namedOp{op: op}
		}
		for _, t := range op.ResultTypes() {
			byName[op.Name(t)] = namedOp{op, t}
		}
	}
	return byName
}()

// LookupOp finds the operation written %name. The result type is Void unless the name gives it.
func LookupOp(name string) (op Op, result Type, ok bool) {
	found, ok := opsByName[name]
	return found.op, found.result, ok
}

// OpNames lists, in order, every name that [LookupOp] knows.
func OpNames() []string { return slices.Sorted(maps.Keys(opsByName)) }
