package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"slices"
	"strconv"
)

// A query reads the rows of one table, or the pairs of rows of two whose keys are equal.
type query struct {
	tables   []*table
	joinKeys [2]columnRef // of the first table and of the second
	where    *node        // or nil
	by       []columnRef
	sums     []*node
	isBitmap bool // its result is a bit for each row
}

type columnRef struct{ table, index int }

func (q *query) column(ref columnRef) *column { return &q.tables[ref.table].columns[ref.index] }

// A node is an operator and its operands, a column (token.IDENT) or a number (token.INT).
type node struct {
	op     token.Token
	x, y   *node
	number int64
	column columnRef
}

func (n *node) isCondition() bool {
	return n.op == token.NOT || n.op != token.IDENT && n.op != token.INT && n.op.Precedence() <= token.EQL.Precedence()
}

// columns lists those that n reads.
func (n *node) columns() []columnRef {
	switch {
	case n == nil:
		return nil
	case n.op == token.IDENT:
		return []columnRef{n.column}
	}
	return append(n.x.columns(), n.y.columns()...)
}

// parse reads a query in Go's syntax.
func (db database) parse(text string) (*query, error) {
	e, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	q, err := db.steps(e, len(steps))
	if err != nil {
		return nil, err
	}
	if q.isBitmap && len(q.tables)+len(q.by)+len(q.sums) > 1 {
		return nil, errors.New("a bitmap cannot follow join, by or sum")
	}
	return q, nil
}

var steps = []string{"join", "where", "by", "sum", "bitmap"}

// steps reads a table's name, and then calls of the steps that come before a limit.
func (db database) steps(e ast.Expr, limit int) (*query, error) {
	if t := db[types.ExprString(e)]; t != nil {
		return &query{tables: []*table{t}}, nil
	}
	if call, ok := e.(*ast.CallExpr); ok {
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && slices.Contains(steps[:limit], method.Sel.Name) {
			q, err := db.steps(method.X, slices.Index(steps, method.Sel.Name))
			if err != nil {
				return nil, err
			}
			return q, db.addStep(q, method.Sel.Name, call.Args)
		}
	}
	return nil, fmt.Errorf("%s is not a table, followed by some of %v in that order", types.ExprString(e), steps)
}

func (db database) addStep(q *query, step string, args []ast.Expr) (err error) {
	switch {
	case step == "join" && len(args) == 3 && db[types.ExprString(args[0])] != nil:
		q.tables = append(q.tables, db[types.ExprString(args[0])])
		for i := 0; i < len(q.joinKeys) && err == nil; i++ {
			q.joinKeys[i], err = q.key(args[1+i], i, i+1)
		}
	case step == "where" && len(args) == 1:
		q.where, err = q.operand(args[0], true)
	case step == "by":
		q.by = make([]columnRef, len(args))
		for i := 0; i < len(args) && err == nil; i++ {
			q.by[i], err = q.key(args[i], 0, len(q.tables))
		}
		if err == nil && q.possibleGroups() > math.MaxInt64/2 {
			err = errors.New("the columns to group by do not fit in a word")
		}
	case step == "sum":
		q.sums = make([]*node, len(args))
		for i := 0; i < len(args) && err == nil; i++ {
			q.sums[i], err = q.operand(args[i], false)
		}
	case step == "bitmap" && len(args) == 0:
		q.isBitmap = true
	default:
		err = fmt.Errorf("wrong arguments for %s", step)
	}
	return err
}

func (q *query) possibleGroups() float64 {
	count := 1.0
	for _, ref := range q.by {
		count *= float64(q.column(ref).high) - float64(q.column(ref).low) + 1
	}
	return count
}

// find looks for a column in a range of the tables.
func (q *query) find(e ast.Expr, from, to int) (columnRef, error) {
	for t := from; t < to; t++ {
		if index := q.tables[t].find(types.ExprString(e)); index >= 0 {
			return columnRef{t, index}, nil
		}
	}
	return columnRef{}, fmt.Errorf("there is no column %s", types.ExprString(e))
}

func (q *query) key(e ast.Expr, from, to int) (columnRef, error) {
	ref, err := q.find(e, from, to)
	if err == nil && q.column(ref).valid != nil {
		err = fmt.Errorf("%s has nulls, and so cannot be a key", types.ExprString(e))
	}
	return ref, err
}

func (q *query) operand(e ast.Expr, isCondition bool) (*node, error) {
	n, err := q.node(ast.Unparen(e))
	if err == nil && n.isCondition() != isCondition {
		return nil, fmt.Errorf("%s mixes numbers and conditions", types.ExprString(e))
	}
	return n, err
}

func (q *query) node(e ast.Expr) (n *node, err error) {
	switch e := e.(type) {
	case *ast.Ident:
		ref, err := q.find(e, 0, len(q.tables))
		return &node{op: token.IDENT, column: ref}, err
	case *ast.BasicLit:
		number, err := strconv.ParseInt(e.Value, 0, 64)
		return &node{op: token.INT, number: number}, err
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			x, err := q.operand(e.X, true)
			return &node{op: token.NOT, x: x}, err
		}
	case *ast.BinaryExpr:
		if _, ok := operations[e.Op]; ok {
			n, logical := &node{op: e.Op}, e.Op == token.LAND || e.Op == token.LOR
			if n.x, err = q.operand(e.X, logical); err == nil {
				n.y, err = q.operand(e.Y, logical)
			}
			return n, err
		}
	}
	return nil, fmt.Errorf("cannot compute %s", types.ExprString(e))
}
