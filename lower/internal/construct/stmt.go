package construct

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (b *Builder) translateBlock() {
	if b.block == 0 {
		b.stmt = ssa.NoStmt
		b.entry()
	}
	at, block := b.spans[b.block], &b.f.Blocks[b.block]
	for b.stmt = at.start; b.stmt < at.end; b.stmt++ {
		b.stmtStart = ssa.ID(len(b.f.Values))
		if b.stmt+1 == at.end && block.Kind != ssa.Goto && b.polls(b.block) {
			b.poll()
		}
		b.translate(&b.p.Stmts[b.stmt])
	}
	if block.Kind == ssa.Goto && b.polls(b.block) {
		b.stmt = block.Stmt
		b.poll()
	}
	if b.fencesNests && b.entersQuietNest(b.block) {
		b.stmt = block.Stmt
		b.add(ssa.Value{Op: ssa.Fence, Aux: int64(ir.Relaxed)})
	}
	if n := len(block.Code); block.Kind == ssa.Exit && (n == 0 || !ssa.IsExit(b.f.Values[block.Code[n-1]].Op)) {
		b.stmt = block.Stmt
		b.add(ssa.Value{Op: ssa.Trap, Aux: int64(ir.TrapUnreachable)})
	}
}

func (b *Builder) translate(s *ir.Stmt) {
	switch s.Kind {
	case ir.StmtAssign:
		b.assign(s.Local(), b.expr(s.X))
	case ir.StmtSetReg:
		b.setRegister(s.Reg(), b.expr(s.X))
	case ir.StmtStore:
		b.store(s)
	case ir.StmtIf, ir.StmtSwitch:
		control := b.cleanExpr(s.X)
		if b.f.Blocks[b.block].Kind == ssa.Goto {
			break
		}
		if b.p.GoesToAddress(s) {
			control = b.add(ssa.Value{Op: ssa.LabelNumber, Type: ir.I64, Args: [3]ssa.ID{control}})
		}
		b.f.Blocks[b.block].Control = control
	case ir.StmtCall:
		b.call(&b.p.Calls[s.Index])
	case ir.StmtPoll:
		b.pollInTry()
	case ir.StmtCCall:
		b.callC(&b.p.Calls[s.Index])
	case ir.StmtPrim:
		b.prim(&b.p.Calls[s.Index], s.Type)
	case ir.StmtJump:
		b.leave(ssa.Jump, &b.p.Calls[s.Index])
	case ir.StmtRawJump:
		b.rawJump(&b.p.Calls[s.Index])
	case ir.StmtReturn:
		if call := &b.p.Calls[s.Index]; b.p.Style == ir.CEntry {
			b.returnToC(call.Args)
		} else {
			b.leave(ssa.Return, call)
		}
	case ir.StmtPush:
		words := b.p.Calls[s.Index].Frame
		b.evaluateFrame(words)
		b.scope = b.openScope(b.scope, b.stmt)
		b.storeFrame(words, b.scopes[b.scope].low)
	case ir.StmtReserve:
		high := b.scopes[b.scope].low
		b.scope = b.openScope(b.scope, b.stmt)
		b.f.Frame.Reserves = append(b.f.Frame.Reserves, ssa.Area{Low: b.scopes[b.scope].low, High: high})
		b.assign(s.Local(), b.reservedAddress(&b.scopes[b.scope]))
	case ir.StmtEnd:
		b.scope = b.scopes[b.scope].parent
	}
}

// reservedAddress is that of a reserve's words. They stay behind when their frame is copied, so the
// address must then not be worked out from Sp again: an atomic load hides where it came from.
func (b *Builder) reservedAddress(s *scope) ssa.ID {
	address := b.baseAddress(ssa.BaseSp, int64(s.low))
	if !s.copyable {
		return address
	}
	b.storeAt(ssa.BaseSp, s.low, ir.I64, address)
	return b.add(ssa.Value{Op: ssa.AtomicLoad, Type: ir.I64, From: ir.I64, Aux: int64(ir.Relaxed), Args: [3]ssa.ID{address}})
}

func (b *Builder) setRegister(r ir.Reg, value ssa.ID) {
	base := baseOf(r)
	if base == ssa.NoBase {
		b.bind(b.registerVariable(r), value)
	} else if v := b.freshBase(value); v != nil && base == ssa.BaseSp && v.Base == base {
		b.add(ssa.Value{Op: ssa.AdjustSp, Aux: v.Aux})
	} else {
		b.add(ssa.Value{Op: ssa.SetBase, Base: base, Args: [3]ssa.ID{value}})
	}
}

func (b *Builder) store(s *ir.Stmt) {
	store := ssa.Value{Op: ssa.Store, From: held(s.Type)}
	store.Args[1] = b.address(&store, b.expr(s.X))
	store.Args[0] = b.expr(s.Y)
	if from := b.p.Exprs[s.Y].Type; from.Size() < s.Type.Size() {
		store.Args[0] = b.zeroExtend(store.Args[0], from)
	}
	b.add(store)
}

func (b *Builder) storeAt(base ssa.Base, offset int32, t ir.Type, value ssa.ID) {
	b.add(ssa.Value{Op: ssa.Store, From: t.Plain(), Base: base, Aux: int64(offset), Args: [3]ssa.ID{value}})
}

func (b *Builder) loadAt(base ssa.Base, offset int32, t ir.Type) ssa.ID {
	return b.add(ssa.Value{Op: ssa.Load, Type: widened(t), From: t.Plain(), Base: base, Aux: int64(offset)})
}

var atomicOps = [...]ir.Op{
	ir.PrimAtomicLoad: ssa.AtomicLoad, ir.PrimAtomicStore: ssa.AtomicStore, ir.PrimXchg: ssa.Xchg,
	ir.PrimCmpXchg: ssa.CmpXchg, ir.PrimFetchAdd: ssa.FetchAdd, ir.PrimFetchAnd: ssa.FetchAnd,
	ir.PrimFetchOr: ssa.FetchOr, ir.PrimFetchXor: ssa.FetchXor,
}

func (b *Builder) prim(call *ir.Call, t ir.Type) {
	var result ssa.ID
	switch call.Prim {
	case ir.PrimFence:
		b.add(ssa.Value{Op: ssa.Fence, Aux: int64(call.Order)})
	case ir.PrimPrefetch:
		b.add(ssa.Value{Op: ssa.Prefetch, Args: [3]ssa.ID{b.expr(call.Args[0])}, Aux: int64(b.p.Exprs[call.Args[1]].Bits())})
	case ir.PrimStoreMasked:
		b.storeMasked(call.Args)
	case ir.PrimFeatures:
		result = b.add(ssa.Value{Op: ssa.Features, Type: ir.I64})
	case ir.PrimTouch:
		b.touch(b.expr(call.Args[0]))
	case ir.PrimTrap:
		b.add(ssa.Value{Op: ssa.Trap, Aux: int64(b.p.Exprs[call.Args[0]].Bits())})
	case ir.PrimReturnToC:
		b.returnToC(call.Args)
	case ir.PrimSyscall:
		b.operands = b.operands[:0]
		for i, arg := range call.Args {
			b.addOperand(b.cleanExpr(arg), abi.NumberedPort(abi.Int, i))
		}
		id, site := b.transfer(ssa.Syscall, 0)
		site.Results = append(site.Results, abi.NumberedPort(abi.Int, 0))
		result = b.result(id, site.Results[0], ir.I64)
	default:
		atomic := ssa.Value{Op: atomicOps[call.Prim], From: t.Plain(), Aux: int64(call.Order)}
		if atomic.Op != ssa.AtomicStore {
			atomic.Type = widened(t)
		}
		for i, arg := range call.Args {
			atomic.Args[i] = b.expr(arg)
		}
		result = b.add(atomic)
	}
	if len(call.Results) > 0 {
		b.assign(call.Results[0], result)
	}
}
