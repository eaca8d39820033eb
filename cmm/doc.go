// Package cmm builds Cmm programs from Go.
//
// # Building a program
//
// A front end needs no text and no SSA. [NewBuilder] starts a module, [Builder.Proc] a procedure and
// [Builder.Data] a block of data. [Builder.Finish] checks the module, which package cmmc then compiles:
//
//	b := cmm.NewBuilder()
//	f := b.Proc("max")
//	x, y := f.Param(cmm.I64, "x"), f.Param(cmm.I64, "y")
//	f.If(f.Op(cmm.Lt, x, y), func() { f.Set(x, y) })
//	f.Return(x)
//	module, err := b.Finish()
//
// The names to know are:
//
//   - [Builder], [ProcBuilder] and [DataBuilder], which add to a module, and [CallSite], which adds
//     to a call;
//   - [Value], any operand, with the constants [Int], [Float] and [Const], and [Register];
//   - [Slice] and [Ref], which stand for Go's slices, strings and structs;
//   - [Type], [Op], [Reg] and [Section], whose constants those methods take;
//   - [ObjectType], a kind of heap object, and [Runtime], the calls of the threaded runtime;
//   - [ProcOptions], for low-level procedures, info tables and C functions.
//
// [Extend] builds on a parsed module instead, so that a program can use a runtime's header and helpers
// written in Cmm. [Module.String] prints any module as Cmm that parses back.
//
// # Positions and errors
//
// [Builder.At] gives code a [Position] in the front end's own source, for backtraces and debuggers.
// The error for a wrong program is [Diagnostics], and points at the Go call responsible.
package cmm
