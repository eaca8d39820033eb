package syntax

import (
	"maps"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

var sectionKinds = map[string]ir.Section{
	"data": ir.DataSection, "rodata": ir.ROData, "relrodata": ir.RelROData, "bss": ir.BSS, "text": ir.Text,
	"roots": ir.Roots, "tls": ir.ThreadLocal,
}

// addData returns a new block with its index.
func (p *parser) addData(section ir.Section, pos ir.Pos) (*ir.Data, int32) {
	data := &p.kept.data.Keep(ir.Data{Section: section, Pos: pos})[0]
	p.module.Data = grow.Append(p.module.Data, data)
	return data, int32(len(p.module.Data) - 1)
}

// stringSymbol returns the address of a string literal, which its uses in one file share.
func (p *parser) stringSymbol(tok token) ir.SymbolID {
	n := &p.names[tok.val]
	if n.symbol == 0 {
		data, index := p.addData(ir.ROData, tok.pos)
		p.nameSymbol(n, ir.Symbol{Kind: ir.DataSymbol, Static: true, Index: index, Pos: tok.pos})
		data.Items = p.kept.items.Keep(ir.Item{Kind: ir.ItemLabel, Symbol: n.symbol, Pos: tok.pos}, p.stringItem(tok))
	}
	return n.symbol
}

func (p *parser) stringItem(tok token) ir.Item {
	return ir.Item{Kind: ir.ItemBytes, Pos: tok.pos, Bytes: p.stringValue(tok) + "\x00"}
}

func (p *parser) addItem(item ir.Item) { p.items = grow.Append(p.items, item) }

func (p *parser) addDataLabel(tok token, index int32, static bool) {
	id := p.defineSymbol(ir.Symbol{
		Name: p.text(tok), Kind: ir.DataSymbol, Static: static, ThreadLocal: p.module.Data[index].Section == ir.ThreadLocal,
		Index: index, Pos: tok.pos,
	})
	p.addItem(ir.Item{Kind: ir.ItemLabel, Symbol: id, Pos: tok.pos})
}

func (p *parser) section(static bool) {
	pos := p.tok.pos
	p.next()
	kind := p.takeString()
	section, ok := sectionKinds[kind]
	if !ok {
		hint := spelling.DidYouMean(kind, maps.Keys(sectionKinds))
		if hint == "" {
			hint = "; the kinds are data, rodata, relrodata, bss, text, roots and tls"
		}
		p.errorf(p.previous.pos, "unknown kind of section %q%s", kind, hint)
	}
	data, index := p.addData(section, pos)
	p.items = p.items[:0]
	p.openBrace()
	p.recovering(func(p *parser) { p.dataItem(index, static) })
	p.closeBrace()
	data.Items = p.kept.items.Take(&p.items)
	p.resetProc()
}

func (p *parser) dataItem(index int32, static bool) {
	static = p.acceptStatic() || static
	switch tok := p.tok; {
	case tok.kind == tokName && p.peek() == tokColon:
		p.next()
		p.next()
		p.addDataLabel(tok, index, static)
	case (tok.kind == tokType || tok.kind == tokRegister) && p.peek() == tokColon:
		p.unexpected(aName)
	case p.acceptWord("align"):
		p.addItem(ir.Item{Kind: ir.ItemAlign, Value: p.integer("an alignment", ir.MaxAlignment), Pos: tok.pos})
		p.semicolon()
	case p.accept(tokClosure):
		p.expect(tokLParen)
		p.closureWords(p.takeName())
	case !p.accept(tokSemicolon):
		p.typedItem()
		p.semicolon()
	}
}

func (p *parser) typedItem() {
	pos := p.tok.pos
	t := p.typeName()
	count := uint64(1)
	switch {
	case t.typ.HasBestWidth():
		p.failf(pos, "data must have the same size on every CPU, so it cannot be %s", t.typ)
	case p.tok.kind == tokSemicolon:
	case t.typ.IsVector() && p.tok.kind != tokLBracket:
		p.vectorItem(t.typ, pos)
		return
	case !p.accept(tokLBracket):
		p.addValue(p.convert(p.constant(), t.typ, pos), t.signature)
		return
	case t.typ == ir.I8 && p.accept(tokRBracket):
		p.addItem(p.stringItem(p.take(tokString, "a string")))
		return
	default:
		count = p.integer("the length of an array", ir.MaxDataSize)
		p.expect(tokRBracket)
	}
	p.addItem(ir.Item{Kind: ir.ItemZeros, Value: count * uint64(t.typ.Size()), Pos: pos})
}

func (p *parser) addValue(c constant, signature ir.SignatureID) {
	item := ir.Item{Kind: ir.ItemNumber, Type: c.typ, Value: c.bits, Pos: c.pos}
	if c.symbol != 0 {
		item.Kind, item.Symbol, item.Signature = ir.ItemAddress, c.symbol, signature
	}
	p.addItem(item)
}

// closure reads `CLOSURE(name, info, words...);`, whose info table is named without its `_info`.
func (p *parser) closure(static bool) {
	data, index := p.addData(ir.DataSection, p.tok.pos)
	p.items = p.items[:0]
	defer func() { data.Items = p.kept.items.Keep(p.items...) }() // its label stands even after an error
	p.next()
	p.expect(tokLParen)
	p.addDataLabel(p.takeName(), index, static)
	p.expect(tokComma)
	info := p.takeName()
	info.val = p.intern(p.text(info) + "_info")
	p.closureWords(info)
	p.semicolon()
}

// closureWords reads the rest of a CLOSURE, after the name of its info table.
func (p *parser) closureWords(info token) {
	p.addValue(constant{typ: ir.I64, symbol: p.symbol(&p.names[info.val], info.pos), pos: info.pos}, 0)
	for p.accept(tokComma) {
		p.addValue(p.constant(), 0)
	}
	p.expect(tokRParen)
}
