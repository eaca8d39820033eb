package opt

import "github.com/cmmc/cmmc/lower/internal/analysis/loops"

// Did is [ssa.Remarks.Done] at a loop. Call it before changing the loop's edges.
func (o *Optimizer) Did(l *loops.Loop, topic, text string, numbers ...int) {
	if f := o.Func; f.Remarks != nil {
		f.Remarks.Done(f.StmtOfLoop(&l.Loop), topic, text, numbers...)
	}
}

// Missed is [ssa.Remarks.Missed] at a loop.
func (o *Optimizer) Missed(l *loops.Loop, topic, reason string, numbers ...int) {
	if f := o.Func; f.Remarks != nil {
		f.Remarks.Missed(f.StmtOfLoop(&l.Loop), topic, reason, numbers...)
	}
}

// Reasons that several passes give.
const (
	NotCounted   = "the number of iterations is not known when the loop starts"
	HasInnerLoop = "the loop has another inside it"
	MakesCall    = "the loop makes a call"
	TooLarge     = "the loop is too large"
	RunsBriefly  = "the loop has too few iterations to gain"
)
