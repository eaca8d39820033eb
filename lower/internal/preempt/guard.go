package preempt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Guard moves each poll into a cold block that runs only when the runtime asks for it.
func Guard(f *ssa.Func) {
	blocks := len(f.Blocks)
	for _, b := range f.Order {
		for i, id := range slices.Backward(f.Blocks[b].Code) {
			if f.IsPoll(&f.Values[id]) {
				guard(f, b, i)
			}
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
	}
}

// guard splits a block at the poll that is its value number `at`.
func guard(f *ssa.Func, id ssa.BlockID, at int) {
	coldID, restID := f.NewBlock(), f.NewBlock()
	b, rest := &f.Blocks[id], &f.Blocks[restID]
	poll, following := b.Code[at], b.Code[at+1:]
	rest.Kind, rest.Likely, rest.Control, rest.Stmt, rest.Table = b.Kind, b.Likely, b.Control, b.Stmt, b.Table
	rest.Succs, b.Succs = b.Succs, rest.Succs
	for _, succ := range rest.Succs {
		preds := f.Blocks[succ].Preds
		preds[slices.Index(preds, id)] = restID
	}
	f.AddEdge(id, coldID)
	f.AddEdge(id, restID)
	f.AddEdge(coldID, restID)
	f.Values[poll].Block, f.Blocks[coldID].Code = coldID, append(f.Blocks[coldID].Code, poll)
	f.Blocks[coldID].Stmt = f.Values[poll].Stmt

	for _, value := range following {
		f.Values[value].Block = restID
		v := f.Values[value]
		if v.Op != ssa.Result || v.Args[0] != poll {
			rest.Code = append(rest.Code, value)
			continue
		}
		// The result keeps its name, and with it its uses, but becomes a phi.
		unchanged, returned := f.PassedIn(&v), f.Append(coldID, v)
		phi := &f.Values[value]
		*phi = ssa.Value{Op: ssa.Phi, Type: v.Type, Block: restID, Stmt: ssa.NoStmt}
		copy(f.NewList(phi, 2), []ssa.ID{unchanged, returned})
		rest.Phis = append(rest.Phis, value)
	}
	stmt := f.Values[poll].Stmt
	b.Code, b.Kind, b.Likely, b.Stmt, b.Table = b.Code[:at], ssa.If, cmm.Unlikely, stmt, nil
	b.Control = f.Append(id, ssa.Value{Op: ssa.PollDue, Type: cmm.I64, Stmt: stmt})
}
