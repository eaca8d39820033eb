package construct

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file finds which value each named local has at each statement. The phis do not tell, since a local that is dead
// has none. So where two values meet without a phi, the local has neither.

// assignment gives a local a value, from the statement after stmt on.
type assignment struct {
	stmt  int32
	local ir.LocalID
	value ssa.ID
}

const (
	// mostNamingCells bounds the product of blocks and named locals. A larger procedure shows no locals.
	mostNamingCells = 1 << 22
	noValue         = ssa.ID(-1)
)

type namer struct {
	*Builder
	columns []int        // by local, from 1
	locals  []ir.LocalID // by column
	exits   [][]ssa.ID   // by block: the value of each column, or nil before its first visit
	latest  []int        // by column: its last naming, from 1
}

func (b *Builder) noteAssignment(local ir.LocalID, value ssa.ID) {
	if b.p.Locals[local].View().Name != "" {
		b.assignments[b.block] = append(b.assignments[b.block], assignment{b.stmt, local, value})
	}
}

func (b *Builder) nameValues() {
	n := namer{Builder: b, columns: make([]int, len(b.p.Locals)), exits: make([][]ssa.ID, len(b.f.Blocks))}
	for id := range b.p.Locals {
		if b.p.Locals[id].View().Name != "" {
			n.locals = append(n.locals, ir.LocalID(id))
			n.columns[id] = len(n.locals)
		}
	}
	if len(n.locals)*len(n.exits) > mostNamingCells {
		return
	}
	for changed := true; changed; {
		changed = false
		for _, id := range b.f.Order {
			values := n.entryOf(id)
			for _, a := range b.assignments[id] {
				values[n.columns[a.local]-1] = a.value
			}
			changed = changed || n.exits[id] == nil || !slices.Equal(values, n.exits[id])
			n.exits[id] = values
		}
	}
	n.latest = make([]int, len(n.locals))
	for id := range n.exits {
		if n.exits[id] != nil {
			n.nameInBlock(ssa.BlockID(id))
		}
	}
}

func (n *namer) entryOf(id ssa.BlockID) []ssa.ID {
	block := &n.f.Blocks[id]
	var values []ssa.ID
	for _, pred := range block.Preds {
		if values == nil {
			values = slices.Clone(n.exits[pred])
		}
		for column, value := range n.exits[pred] {
			if value != values[column] {
				values[column] = noValue
			}
		}
	}
	if values == nil {
		values = slices.Repeat([]ssa.ID{noValue}, len(n.locals))
	}
	for _, phi := range block.Phis {
		if v := int(n.phis.variableOf(phi)); v < len(n.columns) && n.columns[v] != 0 {
			values[n.columns[v]-1] = phi
		}
	}
	return values
}

func (n *namer) nameInBlock(id ssa.BlockID) {
	at, values := n.spans[id], n.entryOf(id)
	starts := slices.Repeat([]int32{at.start}, len(values))
	for _, a := range n.assignments[id] {
		column := n.columns[a.local] - 1
		n.name(column, values[column], starts[column], a.stmt+1)
		values[column], starts[column] = a.value, a.stmt+1
		if a.stmt == ssa.NoStmt { // a parameter, which the prologue has too
			starts[column] = ssa.NoStmt
		}
	}
	for column, value := range values {
		n.name(column, value, starts[column], at.end)
	}
}

func (n *namer) name(column int, value ssa.ID, from, to int32) {
	f := n.f
	if value == noValue || from >= to {
		return
	}
	if last := n.latest[column] - 1; last >= 0 && f.Namings[last].Value == value && n.onlyLabels(f.Namings[last].To, from) {
		f.Namings[last].To = to
		return
	}
	f.Namings = append(f.Namings, ssa.Naming{Value: value, Local: n.locals[column], From: from, To: to})
	n.latest[column] = len(f.Namings)
}

func (n *namer) onlyLabels(from, to int32) bool {
	return from <= to && !slices.ContainsFunc(n.p.Stmts[from:to], func(s ir.Stmt) bool { return s.Kind != ir.StmtLabel })
}
