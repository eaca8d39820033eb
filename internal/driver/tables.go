package driver

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"strconv"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// This file makes the tables from which the threaded runtime learns of a program's variables and exported procedures.

// tableRow is two words: an address and a number.
type tableRow struct {
	symbol object.SymbolID
	number int64
}

// addTable gives each object a part of a table for the runtime. A part ends with a row of 0 and the address
// of the next part, if there is one.
func (u *unit) addTable(name string, rowsOf func(object int) []tableRow) {
	partName := name
	for i, o := range u.objects {
		table := &o.Sections[object.RelROData]
		addWord := func(number int64, symbol object.SymbolID) {
			offset := table.Append(binary.LittleEndian.AppendUint64(nil, uint64(number)), ir.WordSize)
			if symbol != 0 {
				table.Relocs = append(table.Relocs, object.Reloc{Offset: offset, Symbol: symbol, Kind: object.Abs64})
			}
		}
		rows := rowsOf(i)
		o.Symbols = append(o.Symbols, object.Symbol{Name: partName, Section: object.RelROData, Offset: table.Append(nil, ir.WordSize)})
		for _, row := range rows {
			addWord(0, row.symbol)
			addWord(row.number, 0)
		}
		addWord(0, 0)
		var next object.SymbolID
		if i+1 < len(u.objects) {
			partName = name + "." + strconv.Itoa(i+1)
			next = object.SymbolID(len(o.Symbols))
			o.Symbols = append(o.Symbols, object.Symbol{Name: partName})
		}
		addWord(0, next)
	}
}

func (u *unit) listVariables() {
	u.addTable(rts.VariableTable, func(i int) []tableRow { return variablesOf(u.objects[i]) })
}

// variablesOf lists the stretches of writable data that are within reach of a label, each by its first label
// and its bytes.
func variablesOf(o *object.Object) (rows []tableRow) {
	for _, section := range [...]object.SectionID{object.Data, object.BSS} {
		var labels []object.SymbolID
		for id, s := range o.Symbols {
			if s.Section == section {
				labels = append(labels, object.SymbolID(id))
			}
		}
		slices.SortStableFunc(labels, func(x, y object.SymbolID) int { return cmp.Compare(o.Symbols[x].Offset, o.Symbols[y].Offset) })

		start, end := int64(0), int64(-1)
		for _, id := range labels {
			offset := o.Symbols[id].Offset
			if offset > end {
				start, rows = offset, append(rows, tableRow{symbol: id})
			}
			end = min(offset+rts.VariableReach, o.Sections[section].Size)
			rows[len(rows)-1].number = end - start
		}
	}
	return rows
}

// addVariableTable gives the interpreter's copy of a module the table that variablesOf makes for an object.
func addVariableTable(m *ir.Module) {
	word := func(value uint64) ir.Item { return ir.Item{Kind: ir.ItemNumber, Type: ir.I64, Value: value} }
	items := []ir.Item{{Kind: ir.ItemLabel, Symbol: ir.SymbolID(len(m.Symbols))}}
	for _, data := range m.Data {
		var following uint64 // bytes, at least
		for _, item := range slices.Backward(data.Items) {
			switch {
			case data.Section != ir.DataSection && data.Section != ir.BSS, item.Kind == ir.ItemAlign:
			case item.Kind == ir.ItemLabel:
				items = append(items, ir.Item{Kind: ir.ItemAddress, Symbol: item.Symbol}, word(min(following, rts.VariableReach)))
			default:
				following += item.MaxSize()
			}
		}
	}
	m.Symbols = append(slices.Clip(m.Symbols), ir.Symbol{Name: rts.VariableTable, Kind: ir.DataSymbol, Index: int32(len(m.Data))})
	m.Data = append(slices.Clip(m.Data), &ir.Data{Section: ir.RelROData, Items: append(items, word(0), word(0))})
}

// listExports gives each object a part of the table that rts/sched/handler.cmm describes.
func (u *unit) listExports() {
	// Static procedures may share a name, and then all must be self-contained for one to count so.
	needThread := map[string]int{}
	for _, name := range u.manifest.SelfContained {
		needThread[name]--
	}
	exports := make([][]object.SymbolID, len(u.objects))
	for i, o := range u.objects {
		exports[i] = exportedProcs(o)
		for _, id := range exports[i] {
			needThread[o.Symbols[id].Name]++
		}
	}
	u.addTable(rts.ExportTable, func(i int) (rows []tableRow) {
		for _, id := range exports[i] {
			row := tableRow{symbol: id}
			if needThread[u.objects[i].Symbols[id].Name] == 0 {
				row.number = 1
			}
			rows = append(rows, row)
		}
		return rows
	})
}

// exportedProcs finds the procedures that call the runtime's hook for an entry from C.
func exportedProcs(o *object.Object) (procs []object.SymbolID) {
	for _, r := range o.Sections[object.Text].Relocs {
		if o.Symbols[r.Symbol].Name == rts.ThreadsEnter {
			after := sort.Search(len(o.Procs), func(i int) bool { return o.Symbols[o.Procs[i].Symbol].Offset > r.Offset })
			if after > 0 {
				procs = append(procs, o.Procs[after-1].Symbol)
			}
		}
	}
	return slices.Compact(procs)
}

// selfContainedExports names the exported procedures that, with all that they call, use neither the
// heap nor the threaded runtime.
func selfContainedExports(m *ir.Module) (names []string) {
	isThreadedExport := func(p *ir.Proc) bool { return p.Export != nil && isThreaded(p) }
	if !slices.ContainsFunc(m.Procs, isThreadedExport) {
		return nil
	}
	g := callgraph.New(m)
	reach := make([]loader.Reach, len(m.Procs))
	for i, p := range m.Procs {
		reach[i] = bodyReach(p, g.Nodes[i].Traits)
		if slices.ContainsFunc(p.Exprs, func(e ir.Expr) bool { return e.Type == ir.GCPtr }) {
			reach[i] = loader.Anything
		}
	}
	callgraph.Propagate(g, reach, callgraph.AnyEdge)
	for i, p := range m.Procs {
		if isThreadedExport(p) && reach[i]&^loader.MayWait == 0 {
			names = append(names, m.Symbols[p.Symbol].Name)
		}
	}
	return names
}
