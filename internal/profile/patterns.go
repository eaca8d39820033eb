package profile

import "github.com/cmmc/cmmc/internal/ir"

// A branch that goes each way half the time may follow a pattern, which the processor learns, or none, and then a
// selection is far cheaper. To tell which, the program runs two simple predictors for each `if`, and counts their misses.
// Each expects the outcome that last followed the same history: one that of the branch itself, and the other that of
// all branches. Their state is shared without atomics, since threads can only make a branch seem less regular.

// The counters of a StmtIf.
const (
	yesCounter = iota
	noCounter
	ownMissCounter
	sharedMissCounter
	ifCounters
)

// These count bits.
const (
	ownHistory    = 10
	sharedHistory = 16
	tableBits     = 21 // of the index of a table with a byte for each history
)

// The predictors' data is the table, and then a word of history for each counter. Word 0 is the shared one.
const historiesAt = 1 << tableBits

// countIf counts the outcome of a StmtIf, and emits the statement as it was, since the checks of setjmp read its test.
func (in *instrumenter) countIf(s ir.Stmt, first int) {
	if in.outcome == noLocal {
		in.outcome = in.p.AddLocal(ir.I64, in.pos)
	}
	zero := in.expr(ir.ConstExpr(in.p.Exprs[s.X].Type.Plain(), 0))
	in.emit(ir.Stmt{Kind: ir.StmtAssign, Index: int32(in.outcome), X: in.op(ir.Ne, s.X, zero)})
	outcome := in.expr(ir.LocalExpr(ir.I64, in.outcome))
	in.increment(in.op(ir.Sub, in.counter(first+noCounter), in.op(ir.Mul, outcome, in.word(ir.WordSize))))
	in.predict(outcome, first+ownMissCounter, in.first+first, ownHistory)
	in.predict(outcome, first+sharedMissCounter, 0, sharedHistory)
	in.emit(s)
}

// predict runs one predictor on an outcome of 0 or 1.
func (in *instrumenter) predict(outcome ir.ExprID, missCounter, historyWord, length int) {
	const goldenRatio = 0x9e3779b97f4a7c15
	table := in.expr(ir.SymbolExpr(in.predictors))
	history, misses := in.offset(table, historiesAt+historyWord*ir.WordSize), in.counter(missCounter)
	key := in.op(ir.Or, in.op(ir.And, in.load(ir.I64, history), in.word(1<<length-1)), in.word((in.first+missCounter)<<sharedHistory))
	scattered := in.op(ir.Mul, key, in.expr(ir.ConstExpr(ir.I64, goldenRatio)))
	entry := in.op(ir.Add, table, in.op(ir.ShrL, scattered, in.word(64-tableBits)))
	expected := in.op(ir.Zx, in.load(ir.I8, entry), 0)
	in.store(ir.I64, misses, in.op(ir.Add, in.load(ir.I64, misses), in.op(ir.Xor, expected, outcome)))
	in.store(ir.I8, entry, outcome)
	in.store(ir.I64, history, in.op(ir.Add, in.op(ir.Shl, in.load(ir.I64, history), in.word(1)), outcome))
}

// disorderOf compares the misses of the better predictor with what it would make if the outcomes came in random order.
// It gives 0 for a branch that ran too little for the predictors to learn.
func disorderOf(counters []float64) float32 {
	const leastRuns, leastDisorder = 1000, 0.01
	yes, no := counters[yesCounter], counters[noCounter]
	if yes+no < leastRuns {
		return 0
	}
	ifRandom := 2 * (yes + prior) * (no + prior) / (yes + no)
	return float32(min(max(min(counters[ownMissCounter], counters[sharedMissCounter])/ifRandom, leastDisorder), 1))
}
