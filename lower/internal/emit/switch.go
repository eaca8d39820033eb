package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

const mostLinearTests = 3

// switchCode emits a binary search over clusters.
type switchCode struct {
	*Emitter
	block          *ssa.Block
	table          *code.Label
	value          abi.Reg
	index, scratch abi.Reg
}

func (e *Emitter) emitSwitch(id ssa.BlockID, operands []mach.Operand, next ssa.BlockID) {
	b := &e.ssa.Blocks[id]
	if b.Table.ByAddress {
		e.Backend.Jump(mach.Destination{Address: mach.At(operands[0].Reg, 0)})
		return
	}
	e.findClusters(b.Table.Cases)
	s := switchCode{e, b, &e.blocks[id].table, operands[0].Reg, operands[1].Reg, operands[2].Reg}
	if len(e.clusters) > 1 || len(e.clusters) == 1 && e.clusters[0].kind != rangeCluster {
		s.testUsualCase()
	}
	s.search(e.clusters, b.Table.Low, b.Table.High, next)
}

// testUsualCase first tests for a range of values that most runs take, if there is one.
func (s *switchCode) testUsualCase() {
	const leastShare = 0.7
	table := s.block.Table
	usual := int32(slices.IndexFunc(s.block.Succs, func(succ ssa.BlockID) bool {
		return s.ssa.Blocks[succ].Frequency > leastShare*s.block.Frequency
	}))
	if usual < 0 || usual == table.Default {
		return
	}
	isUsual := func(c ssa.Case) bool { return c.Succ == usual }
	if first := slices.IndexFunc(table.Cases, isUsual); first >= 0 {
		cases := table.Cases[first:]
		if n := rangeLength(cases); !slices.ContainsFunc(cases[n:], isUsual) {
			s.testRange(cluster{cases: cases[:n]}, table.Low)
		}
	}
}

func (s *switchCode) target(succ int32) code.Label { return s.label(s.block.Succs[succ]) }

func (s *switchCode) compare(op ir.Op, bits uint64, to code.Label) {
	s.Backend.BranchConst(op, s.value, bits, s.scratch, to)
}

// search sends on a value that is known to lie from low to high.
func (s *switchCode) search(clusters []cluster, low, high uint64, next ssa.BlockID) {
	if len(clusters) > mostLinearTests {
		middle, upper := len(clusters)/2, s.Buffer.NewLabel()
		split := clusters[middle].low()
		s.compare(ir.GeU, split, upper)
		s.search(clusters[:middle], low, split-1, ssa.NoBlock)
		s.Buffer.Bind(upper)
		s.search(clusters[middle:], split, high, next)
		return
	}
	for i, c := range clusters {
		isLast := i == len(clusters)-1
		certain := c.low() <= low && high <= c.high() || s.block.Table.Default < 0 && isLast
		switch {
		case c.kind == rangeCluster && certain:
			s.goTo(s.block.Succs[c.cases[0].Succ], next)
			return
		case c.kind == rangeCluster:
			s.testRange(c, low)
		case certain:
			s.dispatch(c, s.offsetFrom(c.origin), next)
			return
		case isLast:
			s.dispatch(c, s.checkedIndex(c, s.target(s.block.Table.Default)), next)
			return
		default:
			outside := s.Buffer.NewLabel()
			s.dispatch(c, s.checkedIndex(c, outside), ssa.NoBlock)
			s.Buffer.Bind(outside)
		}
		if c.low() <= low {
			low = c.high() + 1
		}
	}
	s.goTo(s.block.Succs[s.block.Table.Default], next)
}

// testRange sends on the values of a range cluster, given that the value is at least low.
func (s *switchCode) testRange(c cluster, low uint64) {
	switch to := s.target(c.cases[0].Succ); {
	case c.low() == c.high():
		s.compare(ir.Eq, c.low(), to)
	case c.low() <= low:
		s.compare(ir.LeU, c.high(), to)
	default:
		s.Backend.BranchConst(ir.LeU, s.offsetFrom(c.low()), c.high()-c.low(), s.scratch, to)
	}
}

// checkedIndex returns a register with the value less the cluster's origin, or leaves if it is out of range.
func (s *switchCode) checkedIndex(c cluster, outside code.Label) abi.Reg {
	index := s.offsetFrom(c.origin)
	s.Backend.BranchConst(ir.GtU, index, c.high()-c.origin, s.scratch, outside)
	return index
}

// dispatch sends on every value from the origin of a cluster to its last case.
func (s *switchCode) dispatch(c cluster, index abi.Reg, next ssa.BlockID) {
	if c.kind == tableCluster {
		s.jumpTable(c, index)
	} else {
		s.testBits(c, index, next)
	}
}

func (s *switchCode) testBits(c cluster, index abi.Reg, next ssa.BlockID) {
	otherwise := s.block.Table.Default
	if otherwise < 0 {
		otherwise = c.cases[0].Succ
	}
	var tested uint64
	for _, first := range c.cases {
		if first.Succ == otherwise || tested>>(first.Value-c.origin)&1 != 0 {
			continue
		}
		var mask uint64
		for _, other := range c.cases {
			if other.Succ == first.Succ {
				mask |= 1 << (other.Value - c.origin)
			}
		}
		s.Backend.BranchBit(mask, index, s.scratch, s.target(first.Succ))
		tested |= mask
	}
	s.goTo(s.block.Succs[otherwise], next)
}

// offsetFrom returns a register that holds the value less `low`.
func (s *switchCode) offsetFrom(low uint64) abi.Reg {
	switch less := -int64(low); {
	case low == 0:
		return s.value
	case less == int64(int32(less)):
		s.Backend.LoadAddress(s.index, mach.At(s.value, int32(less)))
	default:
		s.Backend.Const(s.index, ir.I64, uint64(less))
		s.Backend.LoadAddress(s.index, mach.Address{Base: s.index, Index: s.value, Scale: 1})
	}
	return s.index
}

// jumpTable places its table after the code, where it takes no room among the instructions that are fetched.
func (s *switchCode) jumpTable(c cluster, index abi.Reg) {
	if isShared := len(s.clusters) == 1; !isShared || *s.table == 0 {
		*s.table = s.Buffer.NewLabel()
		e, block, label := s.Emitter, s.block, *s.table
		s.Buffer.Later(func() { e.writeJumpTable(block, c, label) })
	}
	s.Backend.JumpTable(index, s.index, s.scratch, *s.table)
}

func (e *Emitter) writeJumpTable(b *ssa.Block, c cluster, table code.Label) {
	const entrySize = 4
	e.Buffer.Align(entrySize, entrySize)
	e.Buffer.Bind(table)
	cases := c.cases
	for value := c.origin; len(cases) > 0; value++ {
		succ := max(b.Table.Default, 0)
		if cases[0].Value == value {
			succ, cases = cases[0].Succ, cases[1:]
		}
		e.Buffer.TableEntry(e.label(b.Succs[succ]), table)
	}
}

// tableAddress places a table of constants after the code.
func (e *Emitter) tableAddress(dst abi.Reg, table []byte) {
	label := e.Buffer.NewLabel()
	e.Backend.LabelAddress(dst, label)
	e.Buffer.Later(func() {
		e.Buffer.Align(ir.WordSize, ir.WordSize)
		e.Buffer.Bind(label)
		e.Buffer.Data(append(table, make([]byte, -len(table)&(ir.WordSize-1))...))
	})
}
