package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is partial inlining. A callee that is too large to inline often has fast paths, such as the base
// case of a recursion or an allocation that finds room. They are made into a small body that either returns,
// or has changed nothing and gives up, and callers inline that with the call in place of giving up. A path
// may lead through the first iteration of a loop.
//
//	f(n) { if (n < 2) { return (n); } ... }   gives   if (n < 2) { r = n; } else { (r) = call f(n); }

const (
	leastWithFastPaths = 12 // the size of a procedure
	longestFastPath    = 40 // before what only the other paths need has been removed
	largestFastPaths   = 45
	mostFastCases      = 2 // of a switch

	leastShare = 1.0 / 16
	// baseCaseShare is the least part of a recursion's calls that its base cases are taken to serve.
	baseCaseShare = 0.5

	tooLong = longestFastPath + 1
)

// pathFinder holds scratch space.
type pathFinder struct {
	f      *ssa.Func
	blocks []pathBlock
}

type pathBlock struct {
	size int32
	// finishing is the size of all that the block can reach, if that has no call and no loop.
	// shortest is that of the shortest fast path on from its start. Either may be tooLong.
	finishing, shortest int32

	reached bool
	flow    float32 // the share of calls that come to it by fast paths
	before  int32   // the size of the shortest path to it
}

// findFastPaths cuts the procedure in hand down to its fast paths, and returns nil if there are none.
func (in *Inliner) findFastPaths(whole *Body) *Body {
	f, paths := in.f, &in.paths
	if in.plan.needsFrame(in.index) != "" || !paths.measure(f) {
		return nil
	}
	share := paths.cut()
	if whole.selfCalls > 0 {
		share = max(share, baseCaseShare)
	}
	if share < leastShare {
		return nil
	}
	in.optimizer.Invalidate(ssa.ChangedAll)
	in.optimizer.Simplify()
	fast := in.describe()
	fast.share, fast.time = share, float32(fast.size)
	fast.showsStack = false // its jump stands for the call as it was
	if fast.size > largestFastPaths || len(fast.sites) == 0 {
		return nil
	}
	return fast
}

// measure goes backwards, and reports whether the entry starts a fast path and some other.
func (p *pathFinder) measure(f *ssa.Func) bool {
	p.f, p.blocks = f, grow.Cleared(p.blocks, len(f.Blocks))
	for _, id := range slices.Backward(f.Order) {
		b, info := &f.Blocks[id], &p.blocks[id]
		info.finishing, info.shortest = tooLong, tooLong
		size, changes := p.examine(b)
		if size >= tooLong {
			continue
		}
		finishing, shortest := int32(0), int32(tooLong)
		for _, succ := range b.Succs {
			if to := &f.Blocks[succ]; to.Index <= b.Index {
				finishing = tooLong
			} else {
				finishing = min(finishing+p.blocks[succ].finishing, tooLong)
				shortest = min(shortest, p.shortestFrom(succ))
			}
		}
		info.size, info.finishing = size, min(size+branchSize(b)+finishing, tooLong)
		info.shortest = info.finishing
		if !changes && info.finishing == tooLong {
			info.shortest = min(size+1+shortest, tooLong)
		}
	}
	return p.blocks[0].shortest < tooLong && p.blocks[0].finishing == tooLong
}

func (p *pathFinder) shortestFrom(id ssa.BlockID) int32 {
	if p.f.Blocks[id].Cold {
		return tooLong
	}
	return p.blocks[id].shortest
}

// examine gives the size of a block, which is tooLong if it cannot be on a fast path, and says whether the
// procedure could not start again after it.
func (p *pathFinder) examine(b *ssa.Block) (size int32, changes bool) {
	f := p.f
	for _, id := range b.Code {
		v := &f.Values[id]
		size += sizeOf(f, v)
		if size >= tooLong || v.Base == ssa.BaseSp || v.HasCallSite() && v.Op != ssa.Return {
			return tooLong, true
		}
		changes = changes || v.HasEffect() && v.Op != ssa.Entry
	}
	return size, changes
}

// cut goes forwards, sends each edge that leaves the fast paths to a jump, and returns their frequency.
func (p *pathFinder) cut() (share float32) {
	f := p.f
	p.blocks[0].reached, p.blocks[0].flow = true, 1
	giveUp := p.makeJump()
	for _, id := range f.Order {
		b, info := &f.Blocks[id], p.blocks[id]
		if !info.reached {
			continue
		}
		if exit := f.ExitOf(b); exit != nil && exit.Op == ssa.Return {
			share += info.flow
		}
		kept := p.fastSuccessors(id)
		for _, succ := range kept {
			next := &p.blocks[succ]
			next.flow += float32(info.flow * f.Probability(b, slices.Index(b.Succs, succ)))
			if !next.reached || info.before+info.size+1 < next.before {
				next.reached, next.before = true, info.before+info.size+1
			}
		}
		if len(kept) < len(b.Succs) {
			p.keepOnly(id, kept, giveUp)
		}
	}
	return min(share, 1)
}

func (p *pathFinder) fastSuccessors(id ssa.BlockID) (kept []ssa.BlockID) {
	b, info := &p.f.Blocks[id], p.blocks[id]
	if info.finishing < tooLong {
		return b.Succs
	}
	for _, succ := range b.Succs {
		if p.f.Blocks[succ].Index > b.Index && info.before+info.size+1+p.shortestFrom(succ) < tooLong {
			kept = append(kept, succ)
		}
	}
	if len(kept) > mostFastCases {
		return nil
	}
	return kept
}

// makeJump adds the block that gives up. It stands for the call as it was, so it needs no arguments.
func (p *pathFinder) makeJump() ssa.BlockID {
	f := p.f
	id := f.NewBlock()
	f.Blocks[id].Kind = ssa.Exit
	site := ssa.CallSite{Ports: []abi.Port{abi.TargetPort}}
	f.AppendCall(id, ssa.Jump, ssa.NoStmt, &site, []ssa.ID{f.SymbolPlus(f.Proc.Symbol, 0)})
	return id
}

// keepOnly makes a block give up unless it goes to one of some successors.
func (p *pathFinder) keepOnly(id ssa.BlockID, kept []ssa.BlockID, giveUp ssa.BlockID) {
	f := p.f
	b := &f.Blocks[id]
	old := slices.Clone(b.Succs)
	for _, succ := range old {
		if !slices.Contains(kept, succ) {
			f.RemovePred(succ, id)
		}
	}
	f.AddPred(giveUp, id)
	switch {
	case len(kept) == 0:
		b.MakeGoto(giveUp)
	case b.Kind == ssa.If:
		f.RenameSucc(id, b.OtherSucc(kept[0]), giveUp)
	default:
		b.Succs = append(append(b.Succs[:0], kept...), giveUp)
		b.Table = narrowedTable(b.Table, old, kept)
	}
}

// narrowedTable is for a switch whose successors are now the kept ones of the old, and then one for the rest.
func narrowedTable(table *ssa.Table, old, kept []ssa.BlockID) *ssa.Table {
	renumber := func(succ int32) int32 {
		if succ >= 0 && slices.Contains(kept, old[succ]) {
			return int32(slices.Index(kept, old[succ]))
		}
		return int32(len(kept))
	}
	narrowed := &ssa.Table{Default: renumber(table.Default), Low: table.Low, High: table.High}
	if table.Shares != nil {
		narrowed.Shares = make([]float32, len(kept)+1)
		for succ, share := range table.Shares {
			narrowed.Shares[renumber(int32(succ))] += share
		}
	}
	for _, c := range table.Cases {
		if succ := renumber(c.Succ); succ != narrowed.Default {
			narrowed.Cases = append(narrowed.Cases, ssa.Case{Value: c.Value, Succ: succ})
		}
	}
	return narrowed
}
