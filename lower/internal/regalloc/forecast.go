package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Some arrivals at a join bring a value in a register, and others in its slot. Reloading it on those other
// edges pays if it is then read before a call destroys the register, and is wasted if the call comes first.
// A forecast follows the likely paths from the join for a few blocks, to say which is the more probable:
//
//	join:  if c goto A else B        v is read with a chance of 0.9, so it starts the join in a register
//	A:     use v      (0.9)
//	B:     call f     (0.1)

const (
	forecastBlocks = 24   // bounds the work for each join
	leastChance    = 0.02 // of a path that is followed
)

// forecast describes the paths from one join, for one class of registers.
type forecast struct {
	from      ssa.BlockID
	class     abi.Class
	number    int32         // marks the blocks whose `reached` belongs to this forecast
	frontier  []ssa.BlockID // reached but not yet followed, the earliest last
	iterates  float32       // the chance of going round the present loop with the registers intact
	clobbered float32       // the chance of a call that destroys them
	unknown   float32       // the chance of a path that was not followed to its end
}

// arrival is the chance that a forecast comes to the start of a block with the registers intact.
type arrival struct {
	forecast int32
	chance   float32
}

// forecastFrom makes a.forecast describe the paths from a join.
func (a *Allocator) forecastFrom(join ssa.BlockID, class abi.Class) {
	f := &a.forecast
	if f.from == join && f.class == class {
		return
	}
	*f = forecast{from: join, class: class, number: f.number + 1, frontier: f.frontier[:0]}
	a.reach(join, 1)
	for left := forecastBlocks; len(f.frontier) > 0; left-- {
		id := f.frontier[len(f.frontier)-1]
		f.frontier = f.frontier[:len(f.frontier)-1]
		b, chance := &a.ssa.Blocks[id], a.blocks[id].reached.chance
		switch {
		case a.blocks[id].firstClobber[class] != never:
			f.clobbered += chance
		case left <= 0 || len(b.Succs) > forecastBlocks:
			f.unknown += chance
		default:
			a.followEdges(b, chance)
		}
	}
}

func (a *Allocator) followEdges(b *ssa.Block, chance float32) {
	for _, id := range b.Succs {
		succ, onward := &a.ssa.Blocks[id], chance
		// No edge is critical, so a branch's successor runs as often as the edge to it. The chance of
		// a loop's header counts its iterations, which the chance of each exit then divides out.
		if b.Kind != ssa.Goto || succ.Index > b.Index && a.ssa.IsHeader(id) && !a.loops[succ.Loop].hasCalls {
			onward = onward * succ.Frequency / b.Frequency
		}
		switch {
		case succ.Index <= a.block.Index:
			a.forecast.iterates += onward
		case succ.Index > b.Index && !succ.Cold && onward >= leastChance:
			a.reach(id, onward)
		}
	}
}

func (a *Allocator) reach(id ssa.BlockID, chance float32) {
	f, reached := &a.forecast, &a.blocks[id].reached
	if reached.forecast == f.number {
		reached.chance += chance
		return
	}
	*reached = arrival{f.number, chance}
	at := len(f.frontier)
	for at > 0 && a.ssa.Blocks[f.frontier[at-1]].Index < a.ssa.Blocks[id].Index {
		at--
	}
	f.frontier = slices.Insert(f.frontier, at, id)
}

// chanceOfRead estimates the chance that v is read before a call destroys the registers, by the forecast.
func (a *Allocator) chanceOfRead(v mach.VReg) float32 {
	f, chance, counted := &a.forecast, float32(0), ssa.NoBlock
	for _, u := range a.comingUses(v) {
		b := &a.blocks[u.block]
		if b.reached.forecast != f.number || u.at > b.firstClobber[f.class] {
			continue
		}
		if counted == ssa.NoBlock || !a.ssa.Dominates(counted, u.block) {
			chance += b.reached.chance
			counted = u.block
		}
	}
	if a.headerReg(v) != abi.NoReg {
		chance += f.iterates
	}
	return min(1, chance+f.unknown/2)
}
