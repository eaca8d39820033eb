package cmm

import "github.com/cmmc/cmmc/internal/ir"

// DataBuilder adds items to a block of data, which starts 8-aligned and is packed without padding.
type DataBuilder struct {
	b     *Builder
	data  *ir.Data
	index int
}

// Data starts a block of data.
func (b *Builder) Data(section Section) *DataBuilder {
	b = b.enter()
	return b.data(section)
}

func (b *Builder) data(section Section) *DataBuilder {
	d := &DataBuilder{b, &ir.Data{Section: section, Pos: b.pos}, len(b.m.Data)}
	if b.require(section < ir.NumSections, "unknown section") {
		b.m.Data = append(b.m.Data, d.data)
	}
	return d
}

// CString is the address of a read-only copy of text, with a NUL after it.
func (b *Builder) CString(text string) Value {
	b = b.enter()
	d := b.data(ROData)
	address := d.label("")
	d.add(ir.Item{Kind: ir.ItemBytes, Bytes: text + "\x00"})
	return address
}

func (d *DataBuilder) add(item ir.Item) {
	item.Pos = d.b.pos
	if d.b.err == nil {
		d.data.Items = append(d.data.Items, item)
	}
}

// Label defines a symbol at this point and returns its address. With no name it is static.
func (d *DataBuilder) Label(name string) Value {
	d = d.enter()
	return d.label(name)
}

func (d *DataBuilder) label(name string) Value {
	var id ir.SymbolID
	if name != "" {
		id = d.b.symbol(name)
	} else if d.b.err == nil {
		id = d.b.addSymbol(ir.Symbol{Static: true})
	}
	if d.b.define(id, ir.DataSymbol, d.index) && d.data.Section == ThreadLocal {
		d.b.m.Symbols[id].ThreadLocal = true
	}
	d.add(ir.Item{Kind: ir.ItemLabel, Symbol: id})
	return d.b.address(id)
}

// Numbers adds constants of type t.
func (d *DataBuilder) Numbers(t Type, constants ...Value) {
	d = d.enter()
	b := d.b
	for _, v := range constants {
		if !b.requireType(t) || !b.usable(&v, nil) || !b.require(v.form.kind == ir.ExprConst, "data needs constants") {
			return
		}
		var e ir.Expr
		v.fill(&e)
		bits, ok := b.typer.BitsAs(&e, t)
		if !ok {
			b.failf("cannot store %s as %s", v.Type(), t)
		}
		b.checked()
		d.add(ir.Item{Kind: ir.ItemNumber, Type: t, Value: bits})
	}
}

// Words adds constants and addresses, a word for each.
func (d *DataBuilder) Words(values ...Value) {
	d = d.enter()
	for _, v := range values {
		if v.form.kind != ir.ExprSymbol {
			d.Numbers(I64, v)
		} else if d.b.usable(&v, nil) {
			d.add(ir.Item{Kind: ir.ItemAddress, Type: I64, Symbol: v.symbol(), Value: uint64(v.offset())})
		}
	}
}

// Bytes adds the bytes of text, and no NUL.
func (d *DataBuilder) Bytes(text string) {
	d = d.enter()
	d.add(ir.Item{Kind: ir.ItemBytes, Bytes: text})
}

// Zeros adds n zero bytes.
func (d *DataBuilder) Zeros(n int) {
	d = d.enter()
	if n < 0 {
		d.b.failf("cannot add %d bytes", n)
	}
	d.add(ir.Item{Kind: ir.ItemZeros, Value: uint64(n)})
}

// Align adds zeros up to a multiple of n, a power of two.
func (d *DataBuilder) Align(n int) {
	d = d.enter()
	d.add(ir.Item{Kind: ir.ItemAlign, Value: uint64(n)})
}
