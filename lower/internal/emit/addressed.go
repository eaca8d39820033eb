package emit

import (
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Addressed gives the place of each of ir.Proc.Addressed, in the procedure that was emitted last.
func (e *Emitter) Addressed() []code.Label { return e.addressed }

// placeAddressed follows [ssa.Func.LowerDispatch].
func (e *Emitter) placeAddressed() {
	e.addressed = e.addressed[:0]
	count := len(e.ssa.Proc.Addressed)
	if count == 0 {
		return
	}
	for _, id := range e.ssa.Order {
		if b := &e.ssa.Blocks[id]; b.Kind == ssa.Switch && b.Table.ByAddress {
			for number := range uint64(count) {
				to := b.SuccessorFor(number)
				if to == ssa.NoBlock { // it is never followed
					to = b.Succs[0]
				}
				e.addressed = append(e.addressed, e.label(to))
			}
			return
		}
	}
	for range count {
		e.addressed = append(e.addressed, e.Buffer.NewLabel())
	}
	e.Buffer.Later(func() {
		e.Buffer.Align(ssa.LabelSpacing, ssa.LabelSpacing)
		for _, label := range e.addressed {
			e.Buffer.Bind(label)
			e.Buffer.Data(make([]byte, ssa.LabelSpacing))
		}
	})
}
