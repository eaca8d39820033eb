package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
)

// A table is columns of integers, all of one length.
type table struct {
	names   []string
	columns [][]int64
}

// A filter stores the numbers of the matching rows in out, and returns how many there are.
type filter func(out []int32) int

// A node is an operator and its operands, a column (token.IDENT) or a number (token.INT).
type node struct {
	op    token.Token
	x, y  *node
	value int64 // the number, or the index of the column
}

func (n *node) isCondition() bool {
	return n.op == token.NOT || n.op != token.IDENT && n.op != token.INT && n.op.Precedence() <= token.EQL.Precedence()
}

// parse reads a condition in Go's syntax.
func (t *table) parse(text string) (*node, error) {
	e, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return t.operand(e, true)
}

func (t *table) operand(e ast.Expr, condition bool) (*node, error) {
	n, err := t.node(ast.Unparen(e))
	if err == nil && n.isCondition() != condition {
		return nil, fmt.Errorf("%s mixes numbers and conditions", types.ExprString(e))
	}
	return n, err
}

func (t *table) node(e ast.Expr) (n *node, err error) {
	switch e := e.(type) {
	case *ast.Ident:
		if column := slices.Index(t.names, e.Name); column >= 0 {
			return &node{op: token.IDENT, value: int64(column)}, nil
		}
	case *ast.BasicLit:
		value, err := strconv.ParseInt(e.Value, 0, 64)
		return &node{op: token.INT, value: value}, err
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			x, err := t.operand(e.X, true)
			return &node{op: token.NOT, x: x}, err
		}
	case *ast.BinaryExpr:
		if _, ok := operations[e.Op]; ok {
			n, logical := &node{op: e.Op}, e.Op == token.LAND || e.Op == token.LOR
			if n.x, err = t.operand(e.X, logical); err == nil {
				n.y, err = t.operand(e.Y, logical)
			}
			return n, err
		}
	}
	return nil, fmt.Errorf("cannot filter by %s", types.ExprString(e))
}
