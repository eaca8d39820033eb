package scalar

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// tabulate replaces a switch whose cases only choose constants by a load from a table for each.
func tabulate(f *ssa.Func, id ssa.BlockID) bool {
	const minCases, maxEntries, entriesPerCase, maxTables = 4, 1024, 32, 3
	b := &f.Blocks[id]
	if b.Kind != ssa.Switch || len(b.Table.Cases) < minCases || len(b.Succs) > ssa.MaxJoin || b.Cold {
		return false
	}
	table, join := b.Table, branches.ArmOf(f, id, b.Succs[b.Table.Cases[0].Succ]).Join
	first, span := table.Cases[0].Value, table.Cases[len(table.Cases)-1].Value-table.Cases[0].Value
	places := constantArms(f, id, join)
	if span >= uint64(min(maxEntries, entriesPerCase*len(table.Cases))) || places == nil {
		return false
	}
	phis := slices.DeleteFunc(slices.Clone(f.Blocks[join].Phis), func(phi ssa.ID) bool { return agreeAt(f, phi, places) })
	if len(phis) > maxTables || slices.ContainsFunc(phis, func(phi ssa.ID) bool { return !areIntegersAt(f, phi, places) }) {
		return false
	}

	// The default has the last entry, and those between the cases.
	rows := grow.Filled[int](nil, int(span)+2, places[max(table.Default, 0)])
	for _, c := range table.Cases {
		rows[c.Value-first] = places[c.Succ]
	}
	index := f.Emit(id, ir.Add, ir.I64, b.Control, f.Int(-first))
	if table.Default >= 0 {
		index = f.EmitSelect(id, ir.I64, f.Emit(id, ir.GtU, ir.I64, index, f.Int(span)), f.Int(span+1), index)
	}
	for _, phi := range phis {
		entry := lookUp(f, id, index, phi, rows)
		f.Args(&f.Values[phi])[places[0]] = entry
	}
	kept := f.Blocks[join].Preds[places[0]]
	f.RemovePreds(join, func(pred ssa.BlockID) bool {
		return pred != kept && (pred == id || pred != join && slices.Contains(b.Succs, pred))
	})
	f.RenamePred(join, kept, id)
	for _, succ := range b.Succs {
		if succ != join {
			f.Blocks[succ].Abandon()
		}
	}
	b.MakeGoto(join)
	return true
}

// constantArms gives each successor's place among the predecessors of the join, or nil if some
// successor does more than go there.
func constantArms(f *ssa.Func, id, join ssa.BlockID) []int {
	succs, preds := f.Blocks[id].Succs, f.Blocks[join].Preds
	if len(preds) > 2*ssa.MaxJoin || slices.ContainsFunc(succs, func(succ ssa.BlockID) bool {
		a := branches.ArmOf(f, id, succ)
		return a.Join != join || len(a.Code) > 0
	}) {
		return nil
	}
	places := make([]int, len(succs))
	for i, succ := range succs {
		places[i] = slices.Index(preds, branches.ArmOf(f, id, succ).Last)
	}
	return places
}

func agreeAt(f *ssa.Func, phi ssa.ID, places []int) bool {
	args := f.Args(&f.Values[phi])
	return !slices.ContainsFunc(places, func(at int) bool { return args[at] != args[places[0]] })
}

func areIntegersAt(f *ssa.Func, phi ssa.ID, places []int) bool {
	v := &f.Values[phi]
	return v.Type == ir.I64 && !slices.ContainsFunc(places, func(at int) bool {
		return f.Values[f.Args(v)[at]].Op != ssa.Const
	})
}

// lookUp loads the operand of a phi that rows[index] names, from the narrowest table that serves.
func lookUp(f *ssa.Func, b ssa.BlockID, index, phi ssa.ID, rows []int) ssa.ID {
	args, all := f.Args(&f.Values[phi]), uint64(0)
	for _, at := range rows {
		all |= uint64(f.Values[args[at]].Aux)
	}
	t := ir.I8
	for all > t.Mask() {
		t = t.Doubled()
	}
	var data []byte
	for _, at := range rows {
		data = binary.LittleEndian.AppendUint64(data, uint64(f.Values[args[at]].Aux))[:len(data)+t.Size()]
	}
	stmt := f.Blocks[b].Stmt
	table := f.Append(b, ssa.Value{Op: ssa.TableAddress, Type: ir.I64, Stmt: stmt, Aux: int64(len(f.Tables))})
	f.Tables = append(f.Tables, data)
	address := f.Emit(b, ir.Add, ir.I64, table, scev.EmitProduct(f, b, scev.Term{Value: index, Scale: int64(t.Size())}))
	return f.Append(b, ssa.Value{Op: ssa.Load, Type: t.AtLeast(ir.I32), From: t, Stmt: stmt, Args: [3]ssa.ID{address}})
}
