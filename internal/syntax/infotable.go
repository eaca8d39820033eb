package syntax

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

var infoKinds = map[string]ir.InfoKind{
	"INFO_TABLE": ir.InfoPlain, "INFO_TABLE_CONSTR": ir.InfoConstr, "INFO_TABLE_FUN": ir.InfoFun,
	"INFO_TABLE_SELECTOR": ir.InfoSelector, "INFO_TABLE_RET": ir.InfoRet,
}

// infoTable reads the arguments of an INFO_TABLE form, and returns the name among them.
func (p *parser) infoTable(kind ir.InfoKind) token {
	info := &ir.InfoTable{Kind: kind}
	p.expect(tokLParen)
	tok := p.takeName()
	field := func(what string) uint32 {
		p.expect(tokComma)
		return uint32(p.integer(what, math.MaxUint32))
	}
	text := func() string {
		p.expect(tokComma)
		return p.takeString()
	}
	switch kind {
	case ir.InfoRet:
	case ir.InfoSelector:
		info.Offset = uint64(field("the offset"))
	default:
		info.Ptrs, info.NPtrs = field("the number of pointers"), field("the number of other words")
	}
	if (kind == ir.InfoConstr || kind == ir.InfoFun) && info.Ptrs == 0 && p.lookup("CMM_COLLECTOR").macro == nil {
		info.NPtrs = max(info.NPtrs, 1) // GHC's heap objects have at least two words
	}
	if kind == ir.InfoConstr {
		info.Tag = field("the tag")
	}
	info.ClosureType = field("the closure type")
	if kind == ir.InfoRet {
		p.frameFields(info)
	} else {
		info.Description, info.TypeName = text(), text()
	}
	if kind == ir.InfoFun {
		info.FunType = field("the arity or the argument type")
		if p.tok.kind == tokComma { // GHC 9.0 has no arity; later versions put it first
			info.Arity, info.FunType = info.FunType, field("the argument type")
		}
	}
	p.expect(tokRParen)
	p.proc.Info = info
	return tok
}

func (p *parser) frameFields(info *ir.InfoTable) {
	p.results = p.results[:0]
	for p.accept(tokComma) && p.tok.kind != tokRParen {
		isInfoPointer := len(p.results) == 0
		if words := p.frameField(); !isInfoPointer {
			info.Frame = append(info.Frame, words...)
		}
	}
	p.proc.Fields = p.kept.localIDs.Keep(p.results...)
}

// frameField reads one, and returns the types of its words. Only a low-level procedure, which never loads its fields, may
// have a vector among them. It may even have 512 bits, for which a shorter vector stands in.
func (p *parser) frameField() []ir.Type {
	if p.tok.kind == tokType && p.names[p.tok.val].typ == ir.Void {
		p.next()
		p.results = append(p.results, p.declareParam(p.takeName(), declaredType{typ: ir.V256}))
		return plainWords(2 * ir.V256.Size())
	}
	p.param()
	field := &p.proc.Locals[p.results[len(p.results)-1]]
	if field.Type.HasBestWidth() {
		p.failf(field.Pos, "a frame must have the same size on every CPU, so it cannot hold %s", field.Type)
	}
	if field.Type.IsVector() {
		return plainWords(field.Type.Size())
	}
	return []ir.Type{field.Type}
}

func plainWords(bytes int) []ir.Type { return slices.Repeat([]ir.Type{ir.I64}, bytes/ir.WordSize) }

// infoAccess is an operation on info tables, which lie just before their code.
type infoAccess struct {
	ofObject bool    // first load the operand's info pointer
	offset   int64   // then add this
	field    ir.Type // then, unless it is Void, load this
}

const (
	standardInfoOffset = -16
	funInfoOffset      = standardInfoOffset - 24
)

var infoAccesses = map[string]infoAccess{
	"ENTRY_CODE":   {},
	"STD_INFO":     {offset: standardInfoOffset},
	"FUN_INFO":     {offset: funInfoOffset},
	"INFO_PTR":     {ofObject: true},
	"GET_ENTRY":    {ofObject: true},
	"GET_STD_INFO": {ofObject: true, offset: standardInfoOffset},
	"GET_FUN_INFO": {ofObject: true, offset: funInfoOffset},
	"INFO_PTRS":    {field: ir.I32},
	"INFO_NPTRS":   {offset: 4, field: ir.I32},
	"INFO_TYPE":    {offset: 8, field: ir.I32},
}

func (p *parser) accessInfo(access infoAccess, pos ir.Pos, id ir.ExprID) ir.ExprID {
	if access.ofObject {
		id = p.addLoad(ir.I64, pos, id)
	}
	if access.offset != 0 {
		id = p.addOp(ir.Add, pos, id, p.addConst(pos, ir.I64, uint64(access.offset), ir.Typed))
	}
	if access.field != ir.Void {
		id = p.addLoad(access.field, pos, id)
	}
	return id
}
