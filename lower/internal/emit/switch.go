package emit

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	leastTableRuns  = 5 // fewer are found sooner by comparing
	entriesPerCase  = 4 // the sparsest table
	mostLinearTests = 3
)

// cluster is a run of values that one test handles: all go to one place, or through one table.
type cluster struct {
	low, high uint64
	succ      int32
	cases     []ssa.Case // of a table
}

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
	e.findClusters(b.Table.Cases)
	s := switchCode{
		Emitter: e, block: b, table: &e.blocks[id].table,
		value: operands[0].Reg, index: operands[1].Reg, scratch: operands[2].Reg,
	}
	s.search(e.clusters, b.Table.Low, b.Table.High, next)
}

func (e *Emitter) findClusters(cases []ssa.Case) {
	e.clusters = e.clusters[:0]
	for len(cases) > 0 {
		dense, runs := 1, 1
		for ; dense < len(cases) && cases[dense].Value-cases[0].Value < uint64(entriesPerCase*(dense+2)); dense++ {
			if !continues(cases[dense-1], cases[dense]) {
				runs++
			}
		}
		if runs >= leastTableRuns {
			e.clusters = append(e.clusters, cluster{low: cases[0].Value, high: cases[dense-1].Value, cases: cases[:dense]})
			cases = cases[dense:]
			continue
		}
		run := 1
		for run < len(cases) && continues(cases[run-1], cases[run]) {
			run++
		}
		e.clusters = append(e.clusters, cluster{low: cases[0].Value, high: cases[run-1].Value, succ: cases[0].Succ})
		cases = cases[run:]
	}
}

func continues(a, b ssa.Case) bool { return a.Value+1 == b.Value && a.Succ == b.Succ }

func (s *switchCode) target(succ int32) code.Label { return s.label(s.block.Succs[succ]) }

func (s *switchCode) compare(op ir.Op, bits uint64, to code.Label) {
	s.Backend.BranchConst(op, s.value, bits, s.scratch, to)
}

// search sends on a value that is known to lie from low to high.
func (s *switchCode) search(clusters []cluster, low, high uint64, next ssa.BlockID) {
	if len(clusters) > mostLinearTests {
		middle, upper := len(clusters)/2, s.Buffer.NewLabel()
		split := clusters[middle].low
		s.compare(ir.GeU, split, upper)
		s.search(clusters[:middle], low, split-1, ssa.NoBlock)
		s.Buffer.Bind(upper)
		s.search(clusters[middle:], split, high, next)
		return
	}
	for i, c := range clusters {
		certain := c.low <= low && high <= c.high || s.block.Table.Default < 0 && i == len(clusters)-1
		switch {
		case c.cases != nil:
			s.jumpTable(c, certain)
		case certain:
			s.goTo(s.block.Succs[c.succ], next)
		case c.low == c.high:
			s.compare(ir.Eq, c.low, s.target(c.succ))
		case c.low <= low:
			s.compare(ir.LeU, c.high, s.target(c.succ))
		default:
			s.Backend.BranchConst(ir.LeU, s.offsetFrom(c.low), c.high-c.low, s.scratch, s.target(c.succ))
		}
		if certain || c.cases != nil && len(s.clusters) == 1 {
			return
		}
		if c.low <= low {
			low = c.high + 1
		}
	}
	s.goTo(s.block.Succs[s.block.Table.Default], next)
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

func (s *switchCode) jumpTable(c cluster, certain bool) {
	index, alone := s.offsetFrom(c.low), len(s.clusters) == 1
	var outside code.Label
	if !certain {
		outside = s.target(max(s.block.Table.Default, 0))
		if !alone {
			outside = s.Buffer.NewLabel()
		}
		s.Backend.BranchConst(ir.GtU, index, c.high-c.low, s.scratch, outside)
	}
	if alone && *s.table != 0 {
		s.Backend.JumpTable(index, s.index, s.scratch, *s.table)
		return
	}
	*s.table = s.Buffer.NewLabel()
	s.Backend.JumpTable(index, s.index, s.scratch, *s.table)
	s.writeTable(c)
	if !certain && !alone {
		s.Buffer.Bind(outside)
	}
}

func (s *switchCode) writeTable(c cluster) {
	const entrySize = 4
	s.Buffer.Align(entrySize, entrySize)
	s.Buffer.Bind(*s.table)
	for value, cases := c.low, c.cases; len(cases) > 0; value++ {
		succ := max(s.block.Table.Default, 0)
		if cases[0].Value == value {
			succ = cases[0].Succ
			cases = cases[1:]
		}
		s.Buffer.TableEntry(s.target(succ), *s.table)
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
