package inline

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// A private procedure has a second entry, for known callers, which uses the machine's own call and
// return so that the processor predicts the return. Its return address is in the usual place, but
// has no frame table. So it must be closed: nothing that it reaches may look at the stack.

// edge is a call or a jump to a known procedure.
type edge struct {
	from, to int32
	isJump   bool
}

// Private marks, by symbol, the procedures that have a private entry.
func (plan *Plan) Private() []bool {
	m, procs := plan.module, plan.procs
	if len(plan.edges) == 0 {
		return nil
	}
	slices.SortFunc(plan.edges, func(x, y edge) int { return int(x.to - y.to) })
	closed, private := make([]bool, len(procs)), make([]bool, len(procs))
	for i := range procs {
		closed[i] = procs[i].movable && procs[i].reserved == 0 && !procs[i].open && m.Procs[i].Checks == 0
	}
	plan.spreadLoss(closed, func(edge) bool { return true })

	for _, e := range plan.edges {
		p := m.Procs[e.to]
		private[e.to] = closed[e.to] && !procs[e.to].usesStack && !plan.escapes[p.Symbol]
	}
	// The standard entry of a private procedure pushes a return address, so a cycle of jumps must
	// not lead back out to a standard one.
	plan.spreadLoss(private, func(e edge) bool { return e.isJump })

	bySymbol := make([]bool, len(m.Symbols))
	for i, p := range m.Procs {
		bySymbol[p.Symbol] = private[i]
	}
	return bySymbol
}

// spreadLoss takes a property from each procedure with a chosen edge to one that lacks it.
func (plan *Plan) spreadLoss(has []bool, chosen func(edge) bool) {
	var work []int32
	for i := range int32(len(has)) {
		if !has[i] {
			work = append(work, i)
		}
	}
	for len(work) > 0 {
		to := work[len(work)-1]
		work = work[:len(work)-1]
		first, _ := slices.BinarySearchFunc(plan.edges, to, func(e edge, to int32) int { return int(e.to - to) })
		for _, e := range plan.edges[first:] {
			if e.to != to {
				break
			}
			if has[e.from] && chosen(e) {
				has[e.from], work = false, append(work, e.from)
			}
		}
	}
}

// findEscapes marks the symbols whose address is used other than as the target of a call.
func (plan *Plan) findEscapes(mentions []int32) {
	plan.escapes = make([]bool, len(mentions))
	for id, count := range mentions {
		plan.escapes[id] = count > 0
	}
	for _, data := range plan.module.Data {
		for i := range data.Items {
			if item := &data.Items[i]; item.Kind == cmm.ItemAddress {
				plan.escapes[item.Symbol] = true
			}
		}
	}
}

// overflows reports whether values of the given types need the stack.
func overflows(n int, typeOf func(i int) cmm.Type) bool {
	if n <= cmm.ArgRegs {
		return false
	}
	floats := 0
	for i := range n {
		if typeOf(i).IsFloat() {
			floats++
		}
	}
	return max(floats, n-floats) > cmm.ArgRegs
}
