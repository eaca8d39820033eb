package syntax

import "github.com/cmmc/cmmc/internal/ir"

type tokenKind uint8

// The lexer makes the kinds before tokType. The parser turns names into the rest.
const (
	tokEOF     tokenKind = iota
	tokDecimal           // a plain decimal integer; val is its value

	// For these, val finds the text in the name table.
	tokName
	tokNumber    // any other number
	tokString    // quotes included
	tokBadString // has no closing quote
	tokIllegal

	tokParam // in a macro's body; val is the parameter's index

	tokLParen
	tokRParen
	tokLBracket
	tokRBracket
	tokLBrace
	tokRBrace
	tokComma
	tokSemicolon
	tokColon
	tokAssign
	tokBackquote
	tokTilde
	tokNot
	tokQuestion
	tokHash
	tokStar
	tokSlash
	tokPercent
	tokPlus
	tokMinus
	tokAmp
	tokCaret
	tokPipe
	tokLess
	tokGreater

	tokShl
	tokShr
	tokEq
	tokNe
	tokLe
	tokGe
	tokAndAnd
	tokOrOr
	tokDoubleColon
	tokPaste
	tokArrow
	tokDotDot
	tokEllipsis

	tokType
	tokRegister

	tokSection
	tokImport
	tokExport
	tokIf
	tokElse
	tokGoto
	tokSwitch
	tokCase
	tokDefault
	tokCall
	tokJump
	tokReturn
	tokForeign
	tokPrim
	tokPush
	tokReserve
	tokUnwind
	tokClosure
	numTokenKinds
)

func (k tokenKind) isKeyword() bool { return tokSection <= k && k < numTokenKinds }

var spellings = [numTokenKinds]string{
	tokLParen: "(", tokRParen: ")", tokLBracket: "[", tokRBracket: "]", tokLBrace: "{", tokRBrace: "}",
	tokComma: ",", tokSemicolon: ";", tokColon: ":", tokAssign: "=", tokBackquote: "`", tokTilde: "~",
	tokNot: "!", tokQuestion: "?", tokHash: "#", tokStar: "*", tokSlash: "/", tokPercent: "%", tokPlus: "+",
	tokMinus: "-", tokAmp: "&", tokCaret: "^", tokPipe: "|", tokLess: "<", tokGreater: ">",
	tokShl: "<<", tokShr: ">>", tokEq: "==", tokNe: "!=", tokLe: "<=", tokGe: ">=", tokAndAnd: "&&",
	tokOrOr: "||", tokDoubleColon: "::", tokPaste: "##", tokArrow: "->", tokDotDot: "..", tokEllipsis: "...",

	tokSection: "section", tokImport: "import", tokExport: "export", tokIf: "if", tokElse: "else",
	tokGoto: "goto", tokSwitch: "switch", tokCase: "case", tokDefault: "default", tokCall: "call",
	tokJump: "jump", tokReturn: "return", tokForeign: "foreign", tokPrim: "prim", tokPush: "push",
	tokReserve: "reserve", tokUnwind: "unwind", tokClosure: "CLOSURE",
}

type tokenFlags uint8

const (
	afterSpace tokenFlags = 1 << iota
	startsLine
	neverExpand // the name of a macro, met within that macro's own expansion
)

type token struct {
	kind  tokenKind
	flags tokenFlags
	pos   ir.Pos
	val   uint64
}
