package main

import "go/token"

// closures makes a filter as a good Go evaluator would: typed closures with no boxing, short
// circuits, and one closure for the common comparison of a column with a number.
func (t *table) closures(condition *node) filter {
	matches := t.condition(condition)
	return func(out []int32) int {
		count := 0
		for row := range t.columns[0] {
			if matches(row) {
				out[count] = int32(row)
				count++
			}
		}
		return count
	}
}

func (t *table) condition(n *node) func(row int) bool {
	switch n.op {
	case token.NOT:
		x := t.condition(n.x)
		return func(row int) bool { return !x(row) }
	case token.LAND:
		x, y := t.condition(n.x), t.condition(n.y)
		return func(row int) bool { return x(row) && y(row) }
	case token.LOR:
		x, y := t.condition(n.x), t.condition(n.y)
		return func(row int) bool { return x(row) || y(row) }
	}
	if n.x.op == token.IDENT && n.y.op == token.INT {
		x, y := t.columns[n.x.value], n.y.value
		return map[token.Token]func(int) bool{
			token.EQL: func(row int) bool { return x[row] == y }, token.NEQ: func(row int) bool { return x[row] != y },
			token.LSS: func(row int) bool { return x[row] < y }, token.LEQ: func(row int) bool { return x[row] <= y },
			token.GTR: func(row int) bool { return x[row] > y }, token.GEQ: func(row int) bool { return x[row] >= y },
		}[n.op]
	}
	x, y := t.number(n.x), t.number(n.y)
	return map[token.Token]func(int) bool{
		token.EQL: func(row int) bool { return x(row) == y(row) }, token.NEQ: func(row int) bool { return x(row) != y(row) },
		token.LSS: func(row int) bool { return x(row) < y(row) }, token.LEQ: func(row int) bool { return x(row) <= y(row) },
		token.GTR: func(row int) bool { return x(row) > y(row) }, token.GEQ: func(row int) bool { return x(row) >= y(row) },
	}[n.op]
}

func (t *table) number(n *node) func(row int) int64 {
	switch value := n.value; n.op {
	case token.INT:
		return func(int) int64 { return value }
	case token.IDENT:
		column := t.columns[value]
		return func(row int) int64 { return column[row] }
	}
	x, y := t.number(n.x), t.number(n.y)
	return map[token.Token]func(int) int64{
		token.ADD: func(row int) int64 { return x(row) + y(row) },
		token.SUB: func(row int) int64 { return x(row) - y(row) },
		token.MUL: func(row int) int64 { return x(row) * y(row) },
	}[n.op]
}
