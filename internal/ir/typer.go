package ir

import "errors"

// Typer types expressions one at a time by the rules of [Check], so that a builder can report a mistake
// at the call that made it. After a mistake its results mean nothing.
type Typer struct{ checker checker }

// NewTyper returns a Typer for the expressions of m.
func NewTyper(m *Module) Typer { return Typer{checker{m: m}} }

// Err returns the first mistake that was found, or nil.
func (t *Typer) Err() error {
	if len(t.checker.problems) == 0 {
		return nil
	}
	return errors.New(t.checker.problems[0].text)
}

// Operation gives a type to e, an operation or a load whose operands are in p.
func (t *Typer) Operation(p *Proc, e *Expr) {
	t.checker.p = p
	t.checker.typeOperation(e)
}

// Constant checks that a typed constant fits its type.
func (t *Typer) Constant(e *Expr) { t.checker.checkFit(e) }

// Settle returns the type of an expression whose place does not decide it. One that is made of untyped
// literals becomes a word or a float64.
func (t *Typer) Settle(p *Proc, id ExprID) Type {
	t.checker.p = p
	return t.checker.settle(id, Void)
}

// BitsAs returns the bits of a constant as a value of the type want, if it can be one.
func (t *Typer) BitsAs(e *Expr, want Type) (bits uint64, ok bool) {
	switch {
	case !t.checker.canSettle(e, want):
		return 0, false
	case e.Literal == Typed:
		return e.Bits(), true
	}
	return t.checker.literalBits(e, want), true
}
