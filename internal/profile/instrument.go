package profile

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/rts"
)

// An instrumented module adds to its counters atomically, in a shared mapping of the file. So threads and
// processes count together, and nothing is left to write when a program ends, however it does. The first procedure
// that runs asks rts/profile/counts.cmm for the mapping:
//
//	f(x) {                      f(x) {
//	                              if (W_[state + inUseAt] == 0) { ccall cmmc_open_counts(state); }
//	                              count(0);
//	  call (x)();                 count(1); ccall cmmc_count_callee(state, 1, x); call (x)();
//	  if (x) { ... }              count(x ? 2 : 3); if (x) { ... }
//	}                           }

// The C functions of counts.cmm. Each module needs a copy of its own.
const (
	OpenFunction   = "cmmc_open_counts"
	CalleeFunction = "cmmc_count_callee"
)

// The state is a block of the module's data, named rts.Counts.
const (
	mappingAt   = 0  // its start and its size, as the loader expects
	inUseAt     = 16 // the address of the record that has the counters, or 0 at first
	ownRecordAt = 24 // the address of a record of zeros, which is used if the file cannot be
	cacheAt     = 32 // the address of a word for each hash of an address, with a guess at its place among the callees
	calleesAt   = 40 // two words for each procedure whose address is taken: that, and its place in the description
)

type instrumenter struct {
	module             *ir.Module
	state, predictors  ir.SymbolID
	open, countsCallee ir.SymbolID

	p       *ir.Proc
	pos     ir.Pos
	first   int        // the place of p's first counter in the record, in words
	outcome ir.LocalID // of the last StmtIf, or noLocal
}

const noLocal ir.LocalID = -1

// Instrument returns a copy of m that counts, and the macros with which counts.cmm must be compiled for it.
func Instrument(m *ir.Module) (instrumented *ir.Module, macros string) {
	out := *m
	out.Procs, out.Symbols, out.Data = slices.Clone(m.Procs), slices.Clip(m.Symbols), slices.Clip(m.Data)
	d, sites := description{Procs: make([]procKey, len(m.Procs))}, make([][]site, len(m.Procs))
	graph, indirect := callgraph.New(m), 0
	var callees []ir.Item
	for i, p := range m.Procs {
		d.Procs[i], sites[i] = survey(m, p)
		for _, at := range sites[i] {
			if isIndirect(p, &p.Stmts[at.stmt]) {
				indirect++
			}
		}
		if graph.AddressTaken(p.Symbol) && p.Style == ir.HighLevel {
			callees = append(callees, address(p.Symbol), ir.Item{Kind: ir.ItemNumber, Type: ir.I64, Value: uint64(i)})
		}
	}

	// Both tables have a power of two of entries, several for each that is to be expected.
	const room = 3
	calleeCount := len(callees) / 2
	pairBits, cacheBits := bits.Len(uint(indirect+calleeCount))+room, bits.Len(uint(calleeCount))+room
	start, size := d.encode(1 << pairBits)
	in := instrumenter{module: &out, first: len(start) / ir.WordSize}
	record := in.addData("cmmc_counts_record", ir.DataSection, ir.Item{Kind: ir.ItemBytes, Bytes: string(start)}, zeros(size-len(start)))
	cache := in.addData("cmmc_counts_cache", ir.BSS, zeros(ir.WordSize<<cacheBits))
	in.predictors = in.addData("cmmc_counts_predictors", ir.BSS, zeros(historiesAt+size))
	in.state = in.addData(rts.Counts, ir.DataSection, append([]ir.Item{zeros(ownRecordAt), address(record), address(cache)}, callees...)...)
	in.open, in.countsCallee = out.AddSymbol(ir.Symbol{Name: OpenFunction}), out.AddSymbol(ir.Symbol{Name: CalleeFunction})
	for i, p := range m.Procs {
		out.Procs[i] = in.rewrite(p, sites[i])
		in.first += d.Procs[i].Counters
	}

	var text strings.Builder
	for _, macro := range []struct {
		name  string
		value uint64
	}{
		{"MAGIC", binary.LittleEndian.Uint64([]byte(magic))}, {"SIZE_AT", sizeAt}, {"HASH_AT", hashAt}, {"HEADER_BYTES", headerBytes},
		{"MAPPING_AT", mappingAt}, {"IN_USE_AT", inUseAt}, {"OWN_RECORD_AT", ownRecordAt}, {"CACHE_AT", cacheAt},
		{"CALLEES_AT", calleesAt}, {"CALLEE_COUNT", uint64(calleeCount)}, {"CACHE_BITS", uint64(cacheBits)},
		{"PAIRS_AT", uint64(in.first * ir.WordSize)}, {"PAIR_BITS", uint64(pairBits)},
	} {
		fmt.Fprintf(&text, "#define %s %d\n", macro.name, macro.value)
	}
	return &out, text.String()
}

func address(id ir.SymbolID) ir.Item { return ir.Item{Kind: ir.ItemAddress, Symbol: id} }

func zeros(n int) ir.Item { return ir.Item{Kind: ir.ItemZeros, Value: uint64(n)} }

func (in *instrumenter) addData(name string, section ir.Section, items ...ir.Item) ir.SymbolID {
	m := in.module
	id := m.AddSymbol(ir.Symbol{Name: name, Kind: ir.DataSymbol, Static: true, Index: int32(len(m.Data))})
	m.Data = append(m.Data, &ir.Data{Section: section, Items: append([]ir.Item{{Kind: ir.ItemLabel, Symbol: id}}, items...)})
	return id
}

func (in *instrumenter) rewrite(old *ir.Proc, sites []site) *ir.Proc {
	p := copyOf(old)
	p.Stmts, in.p, in.pos, in.outcome = nil, p, p.Pos, noLocal
	opening, opened := in.p.AddLabel(in.pos), in.p.AddLabel(in.pos)
	in.emit(ir.Stmt{Kind: ir.StmtIf, X: in.recordInUse(), Likely: ir.Likely, Index: int32(opened), Else: opening})
	in.place(opening)
	in.callC(in.open)
	in.place(opened)
	in.count(0)

	next := 0
	for _, at := range sites {
		p.Stmts, next = append(p.Stmts, old.Stmts[next:at.stmt]...), at.stmt+1
		s := old.Stmts[at.stmt]
		in.pos = s.Pos
		switch s.Kind {
		case ir.StmtLabel:
			in.emit(s)
			in.count(at.first)
		case ir.StmtCall, ir.StmtJump:
			in.count(at.first)
			if isIndirect(p, &s) {
				in.callC(in.countsCallee, in.word(in.first+at.first), p.Calls[s.Index].Target)
			}
			in.emit(s)
		case ir.StmtIf:
			in.countIf(s, at.first)
		case ir.StmtSwitch:
			in.countCases(s, at)
		}
	}
	p.Stmts = append(p.Stmts, old.Stmts[next:]...)
	return p
}

// countCases sends a switch to each of its targets by way of a counter.
func (in *instrumenter) countCases(s ir.Stmt, at site) {
	detours := map[ir.LabelID]ir.LabelID{ir.NoLabel: ir.NoLabel}
	in.emit(s)
	for i, target := range at.targets {
		detours[target] = in.p.AddLabel(in.pos)
		in.place(detours[target])
		in.count(at.first + i)
		in.emit(ir.Stmt{Kind: ir.StmtGoto, Index: int32(target)})
	}
	table := &in.p.Switches[s.Index]
	table.Cases, table.Default = slices.Clone(table.Cases), detours[table.Default]
	for i := range table.Cases {
		table.Cases[i].Label = detours[table.Cases[i].Label]
	}
}

func (in *instrumenter) count(counter int) { in.increment(in.counter(counter)) }

func (in *instrumenter) increment(address ir.ExprID) {
	in.emitCall(ir.Stmt{Kind: ir.StmtPrim, Type: ir.I64}, ir.Call{Prim: ir.PrimFetchAdd, Order: ir.Relaxed, Args: []ir.ExprID{address, in.word(1)}})
}

// counter is the address of one of the procedure's counters.
func (in *instrumenter) counter(n int) ir.ExprID {
	return in.offset(in.recordInUse(), (in.first+n)*ir.WordSize)
}

// recordInUse is read anew each time, so that no frame grows to hold it.
func (in *instrumenter) recordInUse() ir.ExprID {
	return in.load(ir.I64, in.offset(in.expr(ir.SymbolExpr(in.state)), inUseAt))
}

func (in *instrumenter) load(t ir.Type, address ir.ExprID) ir.ExprID {
	return in.expr(ir.Expr{Kind: ir.ExprLoad, Type: t, Args: [3]ir.ExprID{address}})
}

func (in *instrumenter) store(t ir.Type, address, value ir.ExprID) {
	in.emit(ir.Stmt{Kind: ir.StmtStore, Type: t, X: address, Y: value})
}

// op gives a word.
func (in *instrumenter) op(op ir.Op, x, y ir.ExprID) ir.ExprID {
	return in.expr(ir.Expr{Kind: ir.ExprOp, Op: op, Type: ir.I64, Args: [3]ir.ExprID{x, y}})
}

// callC passes the state first.
func (in *instrumenter) callC(function ir.SymbolID, args ...ir.ExprID) {
	args = append([]ir.ExprID{in.expr(ir.SymbolExpr(in.state))}, args...)
	in.emitCall(ir.Stmt{Kind: ir.StmtCCall}, ir.Call{Target: in.expr(ir.SymbolExpr(function)), Args: args})
}

func (in *instrumenter) offset(address ir.ExprID, n int) ir.ExprID {
	return in.op(ir.Add, address, in.word(n))
}

func (in *instrumenter) word(n int) ir.ExprID { return in.expr(ir.ConstExpr(ir.I64, uint64(n))) }

func (in *instrumenter) expr(e ir.Expr) ir.ExprID {
	e.Pos = in.pos
	return in.p.AddExpr(e)
}

func (in *instrumenter) place(l ir.LabelID) { in.emit(ir.Stmt{Kind: ir.StmtLabel, Index: int32(l)}) }

func (in *instrumenter) emitCall(s ir.Stmt, c ir.Call) {
	s.Index = in.p.AddCall(c)
	in.emit(s)
}

func (in *instrumenter) emit(s ir.Stmt) {
	s.Pos = in.pos
	in.p.Stmts = append(in.p.Stmts, s)
}
