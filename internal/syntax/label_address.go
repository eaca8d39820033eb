package syntax

import (
	"maps"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// takenLabel is a label whose address the file takes. Its procedure may come later.
type takenLabel struct {
	symbol      ir.SymbolID
	proc, label string
}

// labelName reads the name of a label, which may be spelt as a type or a register is.
func (p *parser) labelName() token {
	if p.accept(tokType) || p.accept(tokRegister) {
		return p.previous
	}
	return p.take(tokName, "a label")
}

// labelAddress reads `&&label` or `&&procedure::label`.
func (p *parser) labelAddress() ir.ExprID {
	p.leaveToMainParser()
	pos := p.tok.pos
	p.next()
	proc, label := p.procName, p.names[p.labelName().val].text
	if p.accept(tokDoubleColon) {
		proc, label = label, p.names[p.labelName().val].text
	}
	if proc == "" {
		p.failf(pos, "outside a procedure, the address of a label is written &&procedure::%s", label)
	}
	n := p.lookup(ir.LabelAddressText(proc, label))
	if n.symbol == 0 {
		p.nameSymbol(n, ir.Symbol{Name: n.text, Pos: pos})
		p.takenLabels = append(p.takenLabels, takenLabel{n.symbol, proc, label})
	}
	return p.symbolExpr(n.symbol, pos)
}

// gotoAddress reads `goto *address`.
func (p *parser) gotoAddress() {
	pos := p.tok.pos
	p.next()
	p.next()
	p.emit(ir.StmtSwitch, pos, int32(len(p.proc.Switches)), p.expr())
	p.proc.Switches = append(p.proc.Switches, ir.Switch{Default: ir.NoLabel, OnAddress: true})
}

// resolveTakenLabels defines their symbols, once the file has been read. One that names no label stays external.
func (p *parser) resolveTakenLabels() {
	// An earlier error may have cost a procedure, or its statements.
	isIntact := p.errors.Count() == 0
	placed := map[*ir.Proc]map[string]ir.LabelID{}
	for _, taken := range p.takenLabels {
		symbol := &p.module.Symbols[taken.symbol]
		proc := p.module.Proc(p.lookup(taken.proc).symbol)
		if proc != nil && placed[proc] == nil {
			placed[proc] = placedLabels(proc)
		}
		switch label, found := placed[proc][taken.label]; {
		case found:
			*symbol = ir.Symbol{Kind: ir.LabelSymbol, Static: true, Pos: symbol.Pos}
			proc.Addressed = append(proc.Addressed, ir.AddressedLabel{Symbol: taken.symbol, Label: label})
		case !isIntact:
		case proc == nil:
			p.errorf(symbol.Pos, "there is no procedure '%s' in this file", taken.proc)
		default:
			hint := spelling.DidYouMean(taken.label, maps.Keys(placed[proc]))
			p.errorf(symbol.Pos, "there is no label '%s' in '%s'%s", taken.label, taken.proc, hint)
		}
	}
}

func placedLabels(proc *ir.Proc) map[string]ir.LabelID {
	labels := map[string]ir.LabelID{}
	for i := range proc.Stmts {
		if s := &proc.Stmts[i]; s.Kind == ir.StmtLabel && proc.Labels[s.Label()].Name != "" {
			labels[proc.Labels[s.Label()].Name] = s.Label()
		}
	}
	return labels
}
