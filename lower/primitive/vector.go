package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/lanes"
)

// The files vector*.go fit the vectors of a procedure to a machine, which is called legalisation. They give the
// best width a size, and cut each vector into parts that fill a register. An operation is done on those parts if
// the machine has it or package lanes can build it, and otherwise lane by lane as its meaning says. On a machine
// without vectors, such as the interpreter, the parts are words and everything goes by the meanings.
//
// Between Cmm procedures a vector travels as two or four floats. So the convention is the same for every CPU, and
// a runtime that saves the registers of arguments need not know of vectors.

// A vector is a value of the program, in parts that later statements cannot change, unless they assign its local.
type vector struct {
	t     ir.Type
	parts []value
}

// legaliser rewrites one procedure.
type legaliser struct {
	*builder
	unit      *lanes.Unit
	parts     map[ir.LocalID][]ir.LocalID // of each local that is a vector
	types     []ir.Type                   // that the locals had
	constants map[vectorConstant]value
	bits      map[value]ir.VectorBits
}

type vectorConstant struct {
	bytes int
	bits  ir.VectorBits
}

func (x *expander) legalise(old *ir.Proc) *ir.Proc {
	p := *old
	p.Locals, p.Labels, p.Exprs = slices.Clone(p.Locals), slices.Clip(p.Labels), slices.Clip(p.Exprs)
	p.Stmts, p.Calls = nil, nil
	l := &legaliser{
		builder: x.builder(&p), unit: &x.machine.Vectors,
		parts: map[ir.LocalID][]ir.LocalID{}, constants: map[vectorConstant]value{}, bits: map[value]ir.VectorBits{},
	}
	l.splitLocals()
	isC := p.Style == ir.CEntry
	var arrived func()
	p.Params, p.ParamPlaces, arrived = l.receive(p.Params, p.ParamPlaces, isC)
	arrived()
	p.Results = nil
	for _, t := range old.Results {
		p.Results = append(p.Results, l.carriers(l.resolve(t), isC)...)
	}
	for _, s := range old.Stmts {
		l.standAt(&s)
		first := len(p.Stmts)
		l.statement(old, s)
		for i := range p.Stmts[first:] {
			p.Stmts[first+i].InTry = s.InTry
		}
	}
	return &p
}

// resolve gives the best width its size.
func (l *legaliser) resolve(t ir.Type) ir.Type {
	if t.HasBestWidth() {
		return ir.VectorOfSize(t.Lane(), max(ir.BlockSize, l.unit.VectorBytes))
	}
	return t
}

func (l *legaliser) hasUnit() bool { return l.unit.VectorBytes != 0 }

// partSize is that of each part of a vector.
func (l *legaliser) partSize(t ir.Type) int {
	return max(ir.WordSize, min(t.Size(), l.unit.VectorBytes))
}

func (l *legaliser) partType(t ir.Type) ir.Type {
	if l.hasUnit() {
		return ir.VectorOf(ir.I8, l.partSize(t))
	}
	return ir.I64
}

func (l *legaliser) splitLocals() {
	for i, local := range l.p.Locals {
		id, t := ir.LocalID(i), l.resolve(local.Type)
		l.types = append(l.types, t)
		if !t.IsVector() {
			continue
		}
		l.p.Locals[id].Type, l.parts[id] = l.partType(t), []ir.LocalID{id}
		for range t.Size()/l.partSize(t) - 1 {
			l.parts[id] = append(l.parts[id], l.newLocal(l.partType(t)))
		}
	}
}

func (l *legaliser) statement(old *ir.Proc, s ir.Stmt) {
	switch {
	case s.Kind == ir.StmtAssign && l.types[s.Local()].IsVector():
		l.assignVector(s.Local(), l.vector(s.X))
	case s.Kind == ir.StmtStore && s.Type.IsVector():
		address := l.hold(l.scalar(s.X))
		l.storeVector(address, l.vector(s.Y))
	case s.HasCall():
		l.transfer(s, old.Calls[s.Index])
	default:
		s.X, s.Y = l.scalar(s.X), l.scalar(s.Y)
		l.emit(s)
	}
}

func (l *legaliser) assignVector(id ir.LocalID, v vector) {
	parts := v.parts
	if len(parts) > 1 { // which may read each other
		parts = l.holdAll(parts)
	}
	for i, part := range l.parts[id] {
		l.assign(part, parts[i])
	}
}

// eachPart makes a vector from a function of the number of a part.
func (l *legaliser) eachPart(t ir.Type, part func(i int) value) vector {
	v := vector{t, make([]value, t.Size()/l.partSize(t))}
	for i := range v.parts {
		v.parts[i] = part(i)
	}
	return v
}

func (l *legaliser) loadVector(t ir.Type, address value) vector {
	return l.eachPart(t, func(i int) value { return l.hold(l.load(l.partType(t), l.offset(address, i*l.partSize(t)))) })
}

func (l *legaliser) storeVector(address value, v vector) {
	for i, part := range v.parts {
		l.store(l.offset(address, i*l.partSize(v.t)), part)
	}
}

// vector computes an expression that is one.
func (l *legaliser) vector(id value) vector {
	e := l.p.Exprs[id]
	t := l.resolve(e.Type)
	switch e.Kind {
	case ir.ExprLocal:
		return l.eachPart(t, func(i int) value { return l.local(l.parts[e.Local()][i]) })
	case ir.ExprLoad:
		return l.loadVector(t, l.hold(l.scalar(e.Args[0])))
	}
	return l.operation(&e)
}

// scalar returns id itself if it has no vector in it.
func (l *legaliser) scalar(id value) value {
	if id == 0 {
		return 0
	}
	e := l.p.Exprs[id]
	if e.Kind == ir.ExprOp && e.Op.LaneOp() != 0 {
		return l.operation(&e).parts[0]
	}
	before, operands := e.Args, e.Operands()
	for i, operand := range operands {
		operands[i] = l.scalar(operand)
	}
	if e.Args == before {
		return id
	}
	return l.p.AddExpr(e)
}

// held computes an expression that is a scalar, as a vector of one lane.
func (l *legaliser) held(id value) vector { return l.single(l.scalar(id)) }

func (l *legaliser) single(x value) vector {
	if bits, ok := l.known(x); ok && !l.rounds(x) {
		x = l.constant(l.typeOf(x), bits)
	}
	return vector{l.typeOf(x).Plain(), []value{l.hold(x)}}
}

// rounds reports whether a scalar has arithmetic on floats in it, which the rounding mode may affect.
func (l *legaliser) rounds(x value) bool {
	e := &l.p.Exprs[x]
	isExact := !e.Type.IsFloat() || e.Op == ir.Bitcast
	return e.Kind == ir.ExprOp && (!isExact || slices.ContainsFunc(e.Operands(), l.rounds))
}

// carriers are the types in which a value is passed.
func (l *legaliser) carriers(t ir.Type, isC bool) []ir.Type {
	switch {
	case !t.IsVector():
		return []ir.Type{t}
	case isC && l.hasUnit():
		return []ir.Type{ir.V128}
	}
	return slices.Repeat([]ir.Type{ir.F64}, t.Size()/ir.WordSize)
}

// placesOf gives those of the carriers of a value in a C call.
func placesOf(carriers int, place ir.Place) []ir.Place {
	return []ir.Place{place, ir.UpperHalf}[:carriers]
}

// receive gives the locals in which a list arrives. Calling arrived then assigns the vectors among them.
func (l *legaliser) receive(locals []ir.LocalID, places []ir.Place, isC bool) (_ []ir.LocalID, _ []ir.Place, arrived func()) {
	if !slices.ContainsFunc(locals, func(id ir.LocalID) bool { return l.types[id].IsVector() }) || isC && l.hasUnit() {
		return locals, places, func() {}
	}
	var carriers []ir.LocalID
	var carrierPlaces []ir.Place
	floats := make([][]value, len(locals))
	for i, id := range locals {
		own := []ir.LocalID{id}
		if l.types[id].IsVector() {
			own, floats[i] = l.results(l.carriers(l.types[id], isC)...)
		}
		carriers = append(carriers, own...)
		if isC {
			carrierPlaces = append(carrierPlaces, placesOf(len(own), ir.PlaceAt(places, i))...)
		}
	}
	return carriers, carrierPlaces, func() {
		for i, id := range locals {
			if floats[i] != nil {
				l.assignVector(id, l.fromLanes(l.types[id], floats[i]))
			}
		}
	}
}

func (l *legaliser) transfer(s ir.Stmt, c ir.Call) {
	if s.Kind == ir.StmtPrim && c.Prim.StoresLanes() {
		l.storeSome(c.Prim, c.Args)
		return
	}
	isC := s.Kind == ir.StmtCCall || s.Kind == ir.StmtReturn && l.p.Style == ir.CEntry
	old := c
	c.Target, c.Args, c.Frame, c.Places, c.Hints = l.scalar(c.Target), nil, nil, nil, nil
	for _, word := range old.Frame {
		c.Frame = append(c.Frame, l.scalar(word))
	}
	for i, arg := range old.Args {
		carried := l.send(arg, isC)
		c.Args = append(c.Args, carried...)
		if isC {
			c.Places = append(c.Places, placesOf(len(carried), ir.PlaceAt(old.Places, i))...)
		}
		if len(old.Hints) > 0 {
			c.Hints = append(c.Hints, slices.Repeat(old.Hints[i:i+1], len(carried))...)
		}
	}
	var arrived func()
	c.Results, c.ResultPlaces, arrived = l.receive(c.Results, nil, isC)
	l.emitCall(s, c)
	arrived()
}

func (l *legaliser) send(arg value, isC bool) (carried []value) {
	if !l.typeOf(arg).IsVector() {
		return []value{l.scalar(arg)}
	}
	v := l.vector(arg)
	if isC && l.hasUnit() {
		return v.parts
	}
	for i := range v.t.Size() / ir.WordSize {
		carried = append(carried, l.extract(v, ir.F64, i))
	}
	return carried
}

// on returns a builder for the parts of vectors of type t.
func (l *legaliser) on(t ir.Type) *lanes.Builder[value] {
	return &lanes.Builder[value]{Unit: l.unit, Emitter: l, Bytes: l.partSize(t)}
}

// Emit is as [lanes.Emitter] says. [ir.Proc.LaneCallOf] reads what it makes.
func (l *legaliser) Emit(c ir.LaneCall, operands [3]value) value {
	if l.typeOf(operands[0]).IsVector() {
		operands[0] = l.asLanes(operands[0], c.Lane)
	}
	if c.N != 0 {
		operands[slices.Index(operands[:], 0)] = l.word(c.N)
	}
	result := l.newLocal(c.Result())
	l.assign(result, l.expr(ir.Expr{Kind: ir.ExprOp, Op: c.Op.Op(), Type: c.Result(), Args: operands}))
	return l.local(result)
}

// asLanes gives a part the type that tells a target its lanes.
func (l *legaliser) asLanes(part value, lane ir.Type) value {
	e := l.p.Exprs[part]
	e.Type = e.Type.WithLanes(lane)
	return l.p.AddExpr(e)
}

// Constant is as [lanes.Emitter] says. It is a LaneMake of words.
func (l *legaliser) Constant(bytes int, bits ir.VectorBits) value {
	key := vectorConstant{bytes, bits.Part(0, bytes)}
	if l.constants[key] == 0 {
		var words []value
		for _, word := range bits[:bytes/ir.WordSize] {
			words = append(words, l.constant(ir.I64, word))
		}
		id := words[0]
		if bytes > ir.WordSize {
			id = l.convert(ir.LaneMake.Op(), ir.VectorOfSize(ir.I64, bytes), l.p.AddList(words, l.pos))
		}
		l.constants[key], l.bits[id] = id, key.bits
	}
	return l.constants[key]
}

func (l *legaliser) constantVector(t ir.Type, bits ir.VectorBits) vector {
	size := l.partSize(t)
	return l.eachPart(t, func(i int) value { return l.Constant(size, bits.Part(i*size, size)) })
}

// bitsOf gives those of a vector that was written as a constant.
func (l *legaliser) bitsOf(v vector) (bits ir.VectorBits, ok bool) {
	words := l.partSize(v.t) / ir.WordSize
	for i, part := range v.parts {
		known, ok := l.bits[part]
		if !ok {
			return bits, false
		}
		copy(bits[i*words:], known[:words])
	}
	return bits, true
}
