package main

import (
	"go/token"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

// No operand has an effect, so && and || need no branches.
var operations = map[token.Token]cmm.Op{
	token.ADD: cmm.Add, token.SUB: cmm.Sub, token.MUL: cmm.Mul, token.LAND: cmm.And, token.LOR: cmm.Or,
	token.EQL: cmm.Eq, token.NEQ: cmm.Ne, token.LSS: cmm.Lt, token.LEQ: cmm.Le, token.GTR: cmm.Gt, token.GEQ: cmm.Ge,
}

// compile makes a filter of native code. It works until the module is closed.
func (t *table) compile(condition *node) (filter, *cmmc.Module, error) {
	b := cmm.NewBuilder()
	f := b.Proc("scan")
	columns, _ := f.Param(cmm.I64, "columns"), f.Param(cmm.I64, "width")
	out, rows := f.Param(cmm.I64, "out"), f.Param(cmm.I64, "rows")
	starts := make([]cmm.Value, len(t.columns))
	for i := range starts {
		const sliceBytes = 24
		starts[i] = f.Load(cmm.I64, columns, int64(i*sliceBytes))
	}
	row, count := f.Var(cmm.I64, "row"), f.Var(cmm.I64, "count")
	f.Set(row, cmm.Int(0))
	f.Set(count, cmm.Int(0))
	element := func(start, index cmm.Value, size int64) cmm.Value {
		return f.Op(cmm.Add, start, f.Op(cmm.Mul, index, cmm.Int(size)))
	}

	var evaluate func(*node) cmm.Value
	evaluate = func(n *node) cmm.Value {
		switch n.op {
		case token.INT:
			return cmm.Int(n.value)
		case token.IDENT:
			return f.Load(cmm.I64, element(starts[n.value], row, 8), 0)
		case token.NOT:
			return f.Op(cmm.Xor, evaluate(n.x), cmm.Int(1))
		}
		return f.Op(operations[n.op], evaluate(n.x), evaluate(n.y))
	}
	f.While(func() cmm.Value { return f.Op(cmm.Lt, row, rows) }, func() {
		matches := evaluate(condition)
		f.Store(cmm.I32, element(out, count, 4), 0, row)
		f.Set(count, f.Op(cmm.Add, count, matches))
		f.Set(row, f.Op(cmm.Add, row, cmm.Int(1)))
	})
	f.Return(count)

	program, err := b.Finish()
	if err != nil {
		return nil, nil, err
	}
	module, err := cmmc.Load(program, nil)
	if err != nil {
		return nil, nil, err
	}
	scan, err := cmmc.Lookup[func(columns [][]int64, out []int32) int](module, "scan")
	return func(out []int32) int { return scan(t.columns, out[:len(t.columns[0])]) }, module, err
}
