// Package fastpath puts the usual case of each allocation and write barrier in line, and leaves the call of the
// runtime for the rest.
//
// It runs after preemption points have been placed, so that none comes between a barrier and its store.
package fastpath

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Expand does that for f, which is analysed before and after.
func Expand(f *ssa.Func) {
	if !f.KnowsHeap() {
		return
	}
	blocks := len(f.Blocks)
	// All is judged first, since an expanded allocation no longer shows where its room is.
	type site struct {
		block           ssa.BlockID
		at              int
		storesNewObject bool
	}
	var sites []site
	mayHoldRoom := false
	for _, id := range f.Order {
		for at, value := range f.Blocks[id].Code {
			switch v := &f.Values[value]; {
			case f.IsWriteBarrier(v):
				sites = append(sites, site{id, at, f.IsInNewObject(f.Operand(v, ssa.ValuePort))})
			case f.IsAllocation(v):
				sites = append(sites, site{block: id, at: at})
				mayHoldRoom = mayHoldRoom || !isFilledAtOnce(f, value, f.Blocks[id].Code[at+1:])
			case v.Op == ssa.Call && f.Calls[v.Aux].Catches: // in a try, an allocation is like any other call
				mayHoldRoom = true
			}
		}
	}
	f.Frame.UnplannedPolls = mayHoldRoom || f.Frame.UnplannedPolls && computesWithHp(f)

	for _, s := range slices.Backward(sites) {
		call := f.Blocks[s.block].Code[s.at]
		rest := f.SplitAt(s.block, s.at)
		if f.Values[call].Op == ssa.Call {
			expandAllocation(f, call, s.block, rest)
		} else {
			expandBarrier(f, call, s.block, rest, s.storesNewObject)
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
	}
}

// isFilledAtOnce reports whether some code stores every word of an allocation before its next safepoint. If not,
// a saving poll may find room whose objects the collector cannot recognise.
func isFilledAtOnce(f *ssa.Func, allocation ssa.ID, code []ssa.ID) bool {
	bytes, ok := f.RoomSize(&f.Values[allocation])
	if !ok {
		return false
	}
	filled := make([]bool, bytes/ir.WordSize) // from the last word down
	for _, id := range code {
		v := &f.Values[id]
		if v.Op == ssa.Call || v.Op == ssa.SavingPoll {
			break
		}
		if v.Op == ssa.Store && v.Aux%ir.WordSize == 0 && f.RoomOf(v.Address(), v.Aux, int64(v.From.Size())) == allocation {
			for word := range int64(v.From.Size() / ir.WordSize) {
				filled[-v.Aux/ir.WordSize-word] = true
			}
		}
	}
	return !slices.Contains(filled, false)
}

// computesWithHp reports whether f does more with Hp than pass it on, and reach the rooms of allocations.
func computesWithHp(f *ssa.Func) bool {
	isHp := make([]bool, len(f.Values))
	for _, id := range f.Order {
		for _, phi := range f.Blocks[id].Phis {
			isHp[phi] = slices.ContainsFunc(f.Args(&f.Values[phi]), func(arg ssa.ID) bool { return isHp[arg] })
		}
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			isHp[value] = v.Op == ssa.Result && abi.Port(v.Aux) == abi.HpPort
			isAccess := v.Op == ssa.Load || v.Op == ssa.Store
			if isAccess && f.RoomOf(v.Address(), v.Aux, 1) != 0 || f.IsInNewObject(value) {
				continue
			}
			for i, arg := range f.Args(v) {
				if isHp[arg] && (!v.HasCallSite() || f.Calls[v.Aux].Ports[i] != abi.HpPort) {
					return true
				}
			}
		}
	}
	return false
}

func expandAllocation(f *ssa.Func, call ssa.ID, head, rest ssa.BlockID) {
	v := f.Values[call]
	f.Blocks[head].Stmt = v.Stmt
	bytes, test := f.Operand(&v, ssa.BytesPort), f.WordsAt(head)
	next := test.Op(ir.Add, f.Operand(&v, abi.HpPort), bytes)
	cold := branchRarely(f, head, test.Op(ir.GtU, next, loadField(f, head, f.Proc.Layout.Registers[ir.HpLim])), rest)
	// Computing the old Hp again lets the new one have its register.
	f.SetOperand(call, abi.HpPort, f.WordsAt(cold).Op(ir.Sub, next, bytes))
	f.AddEdge(cold, rest)
	f.MakeConditional(call, cold, rest, func(result *ssa.Value) ssa.ID {
		if abi.Port(result.Aux) == abi.HpPort {
			return next
		}
		return f.PassedIn(result)
	})
}

// The collector must hear of a watched value that goes to an old slot. New objects are always watched.
func expandBarrier(f *ssa.Func, call ssa.ID, head, rest ssa.BlockID, storesNewObject bool) {
	v, layout := f.Values[call], f.Proc.Layout
	f.Blocks[head].Stmt = v.Stmt
	if !storesNewObject {
		test := f.WordsAt(head)
		distance := test.Op(ir.Sub, f.Operand(&v, ssa.ValuePort), loadField(f, head, layout.WatchedStart))
		isWatched := test.Op(ir.LtU, distance, loadField(f, head, layout.WatchedBytes))
		head = branch(f, head, isWatched, rest)
	}
	test := f.WordsAt(head)
	region := test.OpConst(ir.ShrL, f.Operand(&v, ssa.SlotPort), int64(layout.YoungBits))
	cold := branchRarely(f, head, test.Op(ir.Ne, region, loadField(f, head, layout.YoungRegion)), rest)
	f.MoveCode([]ssa.ID{call}, cold)
	f.AddEdge(cold, rest)
}

// branch ends a block with a test, and returns the new block to which it goes if that holds.
func branch(f *ssa.Func, from ssa.BlockID, cond ssa.ID, otherwise ssa.BlockID) ssa.BlockID {
	taken := f.NewBlock()
	f.Blocks[taken].Stmt = f.Blocks[from].Stmt
	f.Branch(from, cond, taken, otherwise)
	return taken
}

func branchRarely(f *ssa.Func, from ssa.BlockID, cond ssa.ID, otherwise ssa.BlockID) ssa.BlockID {
	taken := branch(f, from, cond, otherwise)
	f.Blocks[from].Likely = ir.Unlikely
	return taken
}

// loadField reads a word of the register table.
func loadField(f *ssa.Func, b ssa.BlockID, offset int32) ssa.ID {
	return f.Append(b, ssa.Value{
		Op: ssa.Load, Type: ir.I64, From: ir.I64, Base: ssa.BaseRegTable, Aux: int64(offset), Stmt: f.Blocks[b].Stmt,
	})
}
