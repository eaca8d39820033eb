package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file makes the functions that lead from one convention to another.

func paramPorts(p *ir.Proc) []abi.Port { return abi.AppendPorts(nil, p, p.Params, p.ParamPlaces) }

// cType is the type that C sees for an operand of a call of C or a return to it.
func cType(f *ssa.Func, site *ssa.CallSite, port abi.Port, operand ssa.ID) ir.Type {
	switch t := f.Values[operand].Type; {
	case t.IsFloat() && site.IsHalfWord(port):
		return ir.F32
	case site.IsHalfWord(port):
		return ir.I32
	default:
		return wordType(t)
	}
}

// newCFunction has the signature of a raw entry. Unless that returns a value itself, it gives the word of a %return_to_c.
func newCFunction(name string, p *Proc) *Func {
	var params []ir.Type
	for _, param := range p.Proc.Params {
		params = append(params, p.Proc.Locals[param].Type.Plain().AtLeast(ir.I32))
	}
	result := ir.I64
	p.eachTransfer(func(v *ssa.Value) {
		if site := &p.Calls[v.Aux]; v.Op == ssa.ReturnToC && len(site.Ports) > 0 && site.Ports[0].IsNumbered() {
			result = cType(p.Func, site, site.Ports[0], p.Args(v)[0])
		}
	})
	return newFunc(name, result, params...)
}

// wrapper is the C function of a raw entry that has a standard body. That finds the address of its parameters in R1.
func (u *unit) wrapper(name string, p *Proc, body *Symbol) *Func {
	b := builder{out: newCFunction(name, p)}
	machine := b.newMachine(abi.ReservedCStack + int64(len(b.out.Params))*ir.WordSize)
	params := plus(machine, machineSize+abi.ReservedCStack)
	for i, param := range b.out.Params {
		b.storeWord(plus(params, int64(i)*ir.WordSize), read(param))
	}
	b.call(ir.Void, Callee{}, function(u.run), machine, addressOf(body), word(0), params)
	b.ret(as(b.out.Result, load(ir.I64, plus(machine, R1At))))
	return b.out
}

// adaptor is a step that calls a direct or a trampolined procedure. It has the convention of a sealed program, or else the
// standard one.
func (u *unit) adaptor(p *Proc, sealed bool) *Func {
	b := builder{out: newStep(p.out.Name)}
	machine, sp, r1 := read(b.out.Params[0]), read(b.out.Params[2]), read(b.out.Params[3])
	args, list := []*Expr{machine}, ir.CmmPlacement.Assign()
	for i, port := range paramPorts(p.Proc) {
		t := wordType(p.Proc.Locals[p.Proc.Params[i]].Type)
		switch at := port.Place(&list); {
		case port == r1Port:
			args = append(args, r1)
		case at.OnStack && !sealed:
			args = append(args, load(t, plus(sp, int64(at.Index)*ir.WordSize)))
		default:
			args = append(args, load(t, plus(machine, registerAt(port))))
		}
	}

	var result *Expr
	if p.style == trampolined {
		b.call(ir.Void, Callee{}, function(u.run), machine, addressOf(u.symbols[p.Proc.Symbol]), word(0), r1)
		result = load(ir.I64, plus(machine, R1At))
	} else {
		result = b.call(ir.I64, Callee{}, function(p.out), args...)
	}
	if sealed {
		b.endRun(machine, result)
		return b.out
	}
	sp = plus(sp, int64(list.StackWords())*ir.WordSize)
	next := b.hold(load(ir.I64, sp))
	b.emit(Stmt{Kind: Jump, Args: []*Expr{stepOf(next), machine, next, sp, result}})
	return b.out
}

func (b *builder) endRun(machine, r1 *Expr) {
	b.store(plus(machine, R1At), r1)
	b.ret(word(0))
}
