package construct

import "github.com/cmmc/cmmc/internal/ir"

// These tell the phiPlacer which variables a statement reads and writes.

func (b *Builder) scanStmt(s *ir.Stmt) {
	p := &b.phis
	b.scanExpr(s.X)
	b.scanExpr(s.Y)
	switch {
	case s.Kind == ir.StmtAssign || s.Kind == ir.StmtReserve:
		p.write(variable(s.Local()))
	case s.Kind == ir.StmtSetReg:
		p.write(b.registerVariable(s.Reg()))
	case s.Kind == ir.StmtPoll:
		b.scanPoll()
	case s.HasCall():
		b.scanCall(s.Kind, &b.p.Calls[s.Index])
	}
}

func (b *Builder) scanCall(kind ir.StmtKind, call *ir.Call) {
	p := &b.phis
	b.scanExpr(call.Target)
	for _, e := range call.Args {
		b.scanExpr(e)
	}
	for _, e := range call.Frame {
		b.scanExpr(e)
	}
	if call.ReturnsTwice || kind != ir.StmtCCall && kind != ir.StmtPrim && kind != ir.StmtPush {
		for r := range (b.threaded | canonicalSet(call.Live)).All {
			p.read(b.registerVariable(r))
		}
	}
	var received ir.RegSet
	if kind == ir.StmtCall {
		received = b.threaded | b.named
	} else if call.ReturnsTwice {
		received = b.threaded
	}
	for r := range received.All {
		p.write(b.registerVariable(r))
	}
	for _, local := range call.Results {
		p.write(variable(local))
	}
}

func (b *Builder) scanExpr(id ir.ExprID) {
	for id != 0 {
		e := &b.p.Exprs[id]
		switch e.Kind {
		case ir.ExprLocal:
			b.phis.read(variable(e.Local()))
		case ir.ExprReg:
			b.phis.read(b.registerVariable(e.Reg()))
		case ir.ExprLoad, ir.ExprOp:
			b.scanExpr(e.Args[1])
			if e.Args[2] != 0 {
				b.scanExpr(e.Args[2])
			}
			id = e.Args[0]
			continue
		}
		return
	}
}
