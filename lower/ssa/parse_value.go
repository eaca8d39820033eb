package ssa

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// value reads what Describe writes.
func (p *parser) value() {
	f, v := p.f, Value{Block: p.block, Stmt: NoStmt}
	var id ID
	if p.isDefinition() {
		v.Type = p.typeNamed(p.next())
		id = p.values[p.next()]
		p.expect("=")
	} else {
		id = f.NewValue(v)
	}
	p.operation(&v)
	switch {
	case v.Op == Result:
		v.Args[0], v.Aux = p.producer, int64(p.portNamed(p.next()))
	case v.HasCallSite():
		p.call(&v)
	case v.Op == Load, v.Op == BaseAddress:
		v.Args[0] = p.address(&v)
	case v.Op == Store:
		v.Args[0] = p.operand(p.next())
		v.Args[1] = p.address(&v)
	default:
		p.operands(&v)
	}
	if v.Op == Entry || v.HasCallSite() {
		p.producer = id
	}
	f.Values[id] = v
	if b := &f.Blocks[p.block]; v.Op == Phi {
		b.Phis = append(b.Phis, id)
	} else {
		b.Code = append(b.Code, id)
	}
}

// operation reads a word such as add, load.bits8 or lanes.add.bits32.
func (p *parser) operation(v *Value) {
	name, rest, _ := strings.Cut(p.next(), ".")
	v.Op = lookUp(p, "operation", name, NumOps, opName)
	if v.Op == Lanes {
		name, rest, _ = strings.Cut(rest, ".")
		v.Aux = int64(lookUp(p, "operation on lanes", name, ir.NumLaneOps, ir.LaneOp.String))
	}
	if rest != "" {
		v.From = p.typeNamed(rest)
	}
}

func (p *parser) operands(v *Value) {
	var args []ID
	for len(p.words) > 0 {
		number, isNumber := strings.CutPrefix(p.peek(), "#")
		switch {
		case isNumber && v.Op == Lanes:
			v.Aux |= p.number(number) << numberShift
			p.next()
		case isNumber:
			v.Aux = p.number(number)
			p.next()
		case !p.base(v):
			args = append(args, p.operand(p.next()))
		}
	}
	switch {
	case v.Op == Phi:
		copy(p.f.NewList(v, len(args)), args)
	case len(args) > len(v.Args):
		p.fail("there are too many operands")
	default:
		copy(v.Args[:], args)
	}
}

// base reads the name of a Base into v, if that is what comes next.
func (p *parser) base(v *Value) bool {
	base := slices.Index(baseNames[:], p.peek())
	if base <= int(NoBase) {
		return false
	}
	v.Base = Base(base)
	p.next()
	return true
}

// address reads a base and an offset into v, and returns the address operand, if it has one.
func (p *parser) address(v *Value) (operand ID) {
	p.expect("[")
	if !p.base(v) {
		operand = p.operand(p.next())
	}
	switch {
	case p.accept("+"):
		v.Aux = p.number(p.next())
	case p.accept("-"):
		v.Aux = -p.number(p.next())
	}
	p.expect("]")
	return operand
}

var portPattern = regexp.MustCompile(`^(\w+)=(.*)`)

func (p *parser) call(v *Value) {
	var site CallSite
	var args []ID
	for len(p.words) > 0 && p.peek() != "{" && p.peek() != "->" {
		port, word := abi.TargetPort, p.next()
		if parts := portPattern.FindStringSubmatch(word); parts != nil {
			port, word = p.portNamed(parts[1]), parts[2]
		}
		site.Ports, args = append(site.Ports, port), append(args, p.operand(word))
	}
	p.fields(&site)
	if p.accept("->") {
		for len(p.words) > 0 {
			site.Results = append(site.Results, p.portNamed(p.next()))
		}
	}
	copy(p.f.NewList(v, len(args)), args)
	v.Aux = int64(p.f.NewCall())
	p.f.Calls[v.Aux] = site
}

var (
	symbolPattern   = regexp.MustCompile(`^&(".*"|[^+-]+)([+-]\d+)?$`)
	constantPattern = regexp.MustCompile(`^(\w+)\((\w+)((?:, *\w+){0,3})\)$`)
)

// operand reads what Name writes.
func (p *parser) operand(word string) ID {
	if id := p.values[word]; id != 0 {
		return id
	}
	if parts := symbolPattern.FindStringSubmatch(word); parts != nil {
		offset := int64(0)
		if parts[2] != "" {
			offset = p.number(parts[2])
		}
		return p.f.SymbolPlus(p.symbol(parts[1]), int32(offset))
	}
	if parts := constantPattern.FindStringSubmatch(word); parts != nil {
		t, low := p.typeNamed(parts[1]), uint64(p.number(parts[2]))
		if t.IsVector() {
			bits := ir.VectorBits{low}
			for i, word := range strings.Fields(strings.ReplaceAll(parts[3], ",", " ")) {
				bits[1+i] = uint64(p.number(word))
			}
			return p.f.VectorConst(t.Size(), bits)
		}
		return p.f.Const(t, low)
	}
	if strings.IndexAny(word, "-0123456789") != 0 {
		p.fail("there is no value %q", word)
	}
	return p.f.Int(uint64(p.number(word)))
}

func (p *parser) symbol(name string) ir.SymbolID {
	m := p.f.Module
	if number, ok := strings.CutPrefix(name, "#"); ok {
		id := p.number(number)
		if id <= 0 || id >= int64(len(m.Symbols)) {
			p.fail("there is no symbol %s", name)
		}
		return ir.SymbolID(id)
	}
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	id := slices.IndexFunc(m.Symbols, func(s ir.Symbol) bool { return s.Name == name })
	if id < 0 {
		id, m.Symbols = len(m.Symbols), append(m.Symbols, ir.Symbol{Name: name})
	}
	return ir.SymbolID(id)
}
