package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Try runs what body builds. If that throws, or anything that it calls, what handler builds runs with the exception,
// and variables have the values that they had at the throw. The module must extend one that includes Threads.h.
//
// The exception has type t, which is GCPtr or I64. The body may leave by Goto, Break or Return, but not by Jump.
func (f *ProcBuilder) Try(t Type, body func(), handler func(exception Value)) {
	f = f.enter()
	f.b.require(handler != nil, "Try needs a handler")
	caught, done := f.newLabel(""), f.newLabel("")
	exception := f.variable(t, "")
	f.emit(ir.StmtTry, int32(exception.local()), 0).Else = caught
	f.run(body)
	f.emit(ir.StmtEnd, 0, 0)
	f.goTo(done)
	f.place(caught)
	if handler != nil {
		held := f.assignNew(t, f.operand(&exception))
		f.run(func() { handler(held) })
	}
	f.place(done)
}

// ExceptionRethrow is [Runtime.ExceptionThrow], but keeps the trace of this thread's last throw.
func (r Runtime) ExceptionRethrow(exception Value) {
	r.f.enter().callRuntime("exception_rethrow", "p", exception).NeverReturns()
}

// ExceptionThrowWithTrace throws with a trace from [Runtime.ExceptionTrace] or [Runtime.TraceCapture].
func (r Runtime) ExceptionThrowWithTrace(exception, trace Value) {
	r.f.enter().callRuntime("exception_throw_with_trace", "pp", exception, trace).NeverReturns()
}

// SetTraceDepth makes each throw record up to so many frames.
func (r Runtime) SetTraceDepth(frames Value) {
	r.f.enter().callRuntime("runtime_set_trace_depth", "w", frames)
}

// ExceptionTrace returns the trace of this thread's last throw.
func (r Runtime) ExceptionTrace() Value {
	return r.f.enter().callRuntime("exception_trace", "").word(GCPtr)
}

// TraceCapture returns a trace of up to so many frames, from this one outwards.
func (r Runtime) TraceCapture(frames Value) Value {
	return r.f.enter().callRuntime("trace_capture", "w", frames).word(GCPtr)
}

// TraceFrame is one call in a trace. Name and File are the addresses of C strings, and all three are I64.
type TraceFrame struct{ Name, File, Line Value }

// TraceFrame gives the call at a cursor, which starts at 0, and the next cursor. After the last call, the Name is 0.
func (r Runtime) TraceFrame(trace, cursor Value) (frame TraceFrame, next Value) {
	results := r.f.enter().callRuntime("trace_frame", "pw", trace, cursor).Results(I64, I64, I64, I64)
	return TraceFrame{results[0], results[1], results[2]}, results[3]
}

// EachTraceFrame repeats what body builds for each call in a trace, inlined ones included, from the innermost.
// It is a loop like [ProcBuilder.While].
func (f *ProcBuilder) EachTraceFrame(trace Value, body func(TraceFrame)) {
	f = f.enter()
	f.b.require(body != nil, "EachTraceFrame needs a body")
	if !f.b.usable(&trace, f) || !f.b.require(trace.Type() == GCPtr, "a trace must be a GCPtr, or the collector could not update it") {
		return
	}
	held, cursor := f.Copy(trace), f.variable(I64, "")
	f.Set(cursor, Int(0))
	var frame TraceFrame
	f.While(func() Value {
		var next Value
		frame, next = f.Runtime().TraceFrame(held, cursor)
		f.Set(cursor, next)
		return frame.Name
	}, func() {
		if body != nil {
			body(frame)
		}
	})
}

// TracePrint lists the calls of a trace on standard error.
func (r Runtime) TracePrint(trace Value) { r.f.enter().callRuntime("trace_print", "p", trace) }

// OnUncaught makes a thread run code(exception) when nothing catches what it throws.
func (r Runtime) OnUncaught(code Value) { r.f.enter().callRuntime("runtime_on_uncaught", "w", code) }

// Fault is a mistake that [Runtime.CatchFault] can turn into an exception.
type Fault = ir.Fault

// The faults.
const (
	FaultDivision      = ir.FaultDivision
	FaultNullAccess    = ir.FaultNullAccess
	FaultStackOverflow = ir.FaultStackOverflow
	FaultHeapLimit     = ir.FaultHeapLimit
	FaultCoroutine     = ir.FaultCoroutine
)

// CatchFault makes a fault throw an exception, in any thread, from when this runs.
func (r Runtime) CatchFault(fault Fault, exception Value) {
	f := r.f.enter()
	f.b.require(fault < ir.NumFaults, "there is no such Fault")
	f.callRuntime("runtime_catch_fault", "wp", Int(int64(fault)), exception)
}
