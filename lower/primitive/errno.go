package primitive

import "github.com/cmmc/cmmc/internal/ir"

// emitCCall makes an unsafe C call. If its last result is errno, it clears that first, since many functions tell
// of a failure in no other way. No safepoint comes between the two, so the thread stays on its OS thread.
func (b *builder) emitCCall(call ir.Call, errno []ir.LocalID) {
	if len(errno) == 0 {
		b.emitCall(ir.Stmt{Kind: ir.StmtCCall}, call)
		return
	}
	call.Target, call.Args = b.hold(call.Target), b.holdAll(call.Args)
	address := b.callC(ir.I64, b.libraryFunction("__errno_location"))
	b.store(address, b.constant(ir.I32, 0))
	b.emitCall(ir.Stmt{Kind: ir.StmtCCall}, call)
	b.assign(errno[0], b.resize(ir.Zx, b.p.Locals[errno[0]].Type, b.load(ir.I32, address)))
}

// splitErrno takes errno from the results of a call, if it is among them.
func splitErrno(c *ir.Call) (errno []ir.LocalID) {
	own := c.OwnResults()
	errno = c.Results[len(own):]
	c.Results, c.Errno = own, false
	return errno
}
