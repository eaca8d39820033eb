// Package goasm asks golang-asm for the bytes of one instruction at a time. Branches never reach
// the library, which ends the process if their layout takes too many rounds.
package goasm

import (
	"fmt"
	"sync"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/objabi"

	"github.com/cmmc/cmmc/internal/goasm/environment"
)

func init() { environment.Restore() }

// tables guards the global tables that the library fills when an architecture is first used.
var tables sync.Mutex

// Assembler encodes instructions for one goroutine.
type Assembler struct {
	context          obj.Link
	symbol           obj.LSym
	info             obj.FuncInfo
	head, body, tail obj.Prog
}

// New makes an assembler. It avoids obj.Linknew, which ends the process for an unknown GOOS.
func New(arch *obj.LinkArch) *Assembler {
	a := &Assembler{context: obj.Link{Arch: arch, Headtype: objabi.Hlinux, IsAsm: true}}
	a.context.DiagFunc = func(format string, args ...any) { panic("golang-asm: " + fmt.Sprintf(format, args...)) }
	tables.Lock()
	defer tables.Unlock()
	arch.Init(&a.context)
	return a
}

// Encode returns the bytes of p, and panics if the library refuses it.
func (a *Assembler) Encode(p *obj.Prog) []byte {
	// The arm64 assembler skips the first instruction, and pads after the last.
	a.head = obj.Prog{Ctxt: &a.context, As: obj.ANOP, Link: &a.body}
	a.tail = obj.Prog{Ctxt: &a.context, As: obj.ANOP}
	a.body = *p
	a.body.Ctxt, a.body.Link = &a.context, &a.tail
	a.info.Text = &a.head
	a.symbol = obj.LSym{Func: &a.info}
	a.context.Arch.Assemble(&a.context, &a.symbol, a.context.NewProg)
	return a.symbol.P[:a.tail.Pc]
}
