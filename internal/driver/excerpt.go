package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
)

// An object carries the text of its small procedures. A module that is compiled with the object gets a static
// copy of each one that it calls, which it can then inline. Their addresses still lead to the object.

// excerpt is such text. Any string may be a name, so the text has sN where it means Names[N].
type excerpt struct {
	Text    string
	Names   []string
	Defines []string // the procedures in it that other files can call
}

// The most statements and expressions that a procedure in an excerpt may have, without and with the hint inline.
const (
	smallProcedure  = 200
	hintedProcedure = 4000
)

func isWorthCopying(p *ir.Proc, traits callgraph.Traits) bool {
	most := smallProcedure
	if p.Hints.Has(ir.Inline) {
		most = hintedProcedure
	}
	isOrdinary := p.Info == nil && p.Export == nil && len(p.Addressed) == 0 && p.Layout != nil && !p.Layout.GHC
	mayBeInlined := !p.Hints.Has(ir.NoInline|ir.Cold|ir.Replaceable|ir.Multiversion) && !traits.Has(callgraph.SeesStack)
	return p.Size() <= most && isOrdinary && mayBeInlined
}

// findCopyable marks the procedures that name nothing static but other such procedures, and only call those.
func findCopyable(g *callgraph.Graph) []bool {
	m := g.Module
	copyable := make([]bool, len(m.Procs))
	for _, index := range g.BottomUp {
		p := m.Procs[index]
		isOutOfReach := func(e ir.Expr) bool {
			if e.Kind != ir.ExprSymbol || e.Symbol() == p.Symbol && !g.AddressTaken(p.Symbol) {
				return false
			}
			s := &m.Symbols[e.Symbol()]
			isPrivate := s.Static || s.Name == ""
			isCopiedToo := s.Kind == ir.ProcSymbol && copyable[s.Index] && !g.AddressTaken(e.Symbol())
			return s.ThreadLocal || isPrivate && !isCopiedToo
		}
		copyable[index] = isWorthCopying(p, g.Nodes[index].Traits) && p.Layout == m.Layout && !slices.ContainsFunc(p.Exprs, isOutOfReach)
	}
	return copyable
}

// excerptsOf gives one for m, or none if it would be empty.
func excerptsOf(m *ir.Module) []excerpt {
	if !slices.ContainsFunc(m.Procs, func(p *ir.Proc) bool { return !m.Symbols[p.Symbol].Static && isWorthCopying(p, 0) }) {
		return nil
	}
	x, small := excerpt{Names: []string{""}}, emptyModule()
	small.Sources = m.Sources
	copyable, numbers := findCopyable(callgraph.New(m)), map[ir.SymbolID]ir.SymbolID{}
	var work []*ir.Proc
	number := func(id ir.SymbolID) ir.SymbolID {
		if s := &m.Symbols[id]; numbers[id] == 0 {
			numbers[id], x.Names = ir.SymbolID(len(x.Names)), append(x.Names, s.Name)
			small.Symbols = append(small.Symbols, ir.Symbol{Name: "s" + strconv.Itoa(len(small.Symbols))})
			if s.Kind == ir.ProcSymbol && copyable[s.Index] {
				work = append(work, m.Proc(id))
			}
		}
		return numbers[id]
	}
	for i, p := range m.Procs {
		if s := &m.Symbols[p.Symbol]; copyable[i] && !s.Static {
			number(p.Symbol)
			x.Defines = append(x.Defines, s.Name)
		}
	}
	for i := 0; i < len(work); i++ {
		id := numbers[work[i].Symbol]
		small.CopyProc(work[i], id, number, func(pos ir.Pos) ir.Pos { return pos })
		small.Symbols[id].Static = m.Symbols[work[i].Symbol].Static
	}
	if len(work) == 0 {
		return nil
	}
	x.Text = small.StringWithLines()
	return []excerpt{x}
}

// importer adds copies to a module.
type importer struct {
	module  ir.Module
	globals map[string]ir.SymbolID
	offers  map[string]*offer        // by the name of a procedure
	copies  map[*ir.Proc]ir.SymbolID // by original
}

// offer is an excerpt, which is parsed when it is first wanted.
type offer struct {
	*excerpt
	parsed *ir.Module
	procs  map[string]*ir.Proc // those that the module may copy
}

// withCopies returns m with its calls of the excerpts' procedures sent to copies.
func (o *Options) withCopies(m *ir.Module, excerpts []excerpt) *ir.Module {
	if len(excerpts) == 0 || len(m.Procs) == 0 || !o.inlines() {
		return m
	}
	im := importer{
		module:  *m,
		globals: map[string]ir.SymbolID{}, offers: map[string]*offer{}, copies: map[*ir.Proc]ir.SymbolID{},
	}
	im.module.Symbols, im.module.Procs, im.module.Sources = slices.Clone(m.Symbols), slices.Clone(m.Procs), m.Sources.Extended()
	for id, s := range m.Symbols {
		if !s.Static {
			im.globals[s.Name] = ir.SymbolID(id)
		}
	}
	for i := range excerpts {
		shared := &offer{excerpt: &excerpts[i]}
		for _, name := range excerpts[i].Defines {
			im.offers[name] = shared
		}
	}
	for i := 0; i < len(im.module.Procs); i++ { // which grows
		p := im.module.Procs[i]
		redirected := p.WithCallees(func(call *ir.Call) ir.SymbolID { return im.copyFor(p, call) })
		im.module.Procs[i] = redirected
	}
	return &im.module
}

// inlines is false while counting for a profile, so that each procedure counts its own calls.
func (o *Options) inlines() bool {
	return !o.Unoptimized && !slices.Contains(o.Disable, "inline") && o.ProfileGenerate == ""
}

// copyFor gives the copy of the procedure that a call in p names, or 0 if none is offered.
func (im *importer) copyFor(p *ir.Proc, call *ir.Call) ir.SymbolID {
	s := im.module.Symbols[callgraph.Target(p, call)]
	from := im.offers[s.Name]
	if from == nil || s.Kind != ir.External || s.Static {
		return 0
	}
	im.open(from)
	callee := from.procs[s.Name]
	if callee == nil || len(callee.Params) != len(call.Args) {
		return 0
	}
	return im.copyOf(from, callee)
}

// parse gives the module of an excerpt, with its true names.
func (x *excerpt) parse() (*ir.Module, error) {
	parsed, err := syntax.Parse([]syntax.File{{Name: "excerpt", Text: x.Text}}, syntax.Config{})
	if err != nil {
		return nil, err
	}
	m := parsed.Module
	if err := ir.Check(m); err != nil {
		return nil, err
	}
	for id := 1; id < len(m.Symbols); id++ {
		s := &m.Symbols[id]
		number, err := strconv.Atoi(strings.TrimPrefix(s.Name, "s"))
		if err != nil || number < 0 || number >= len(x.Names) {
			return nil, fmt.Errorf("an excerpt has the unknown name '%s'", s.Name)
		}
		s.Name = x.Names[number]
	}
	return m, nil
}

// open parses an offer. Inlining is optional, so a text that this compiler refuses just offers nothing.
func (im *importer) open(x *offer) {
	if x.procs != nil {
		return
	}
	x.procs = map[string]*ir.Proc{}
	parsed, err := x.parse()
	if err != nil || slices.ContainsFunc(parsed.Procs, func(p *ir.Proc) bool { return im.callsBack(parsed, p) }) {
		return
	}
	x.parsed = parsed
	for _, p := range parsed.Procs {
		if s := &parsed.Symbols[p.Symbol]; !s.Static {
			x.procs[s.Name] = p
		}
	}
}

// callsBack reports whether p calls a name that the module defines. Only linking can say what such a call means.
func (im *importer) callsBack(from *ir.Module, p *ir.Proc) bool {
	return slices.ContainsFunc(p.Calls, func(call ir.Call) bool {
		s := &from.Symbols[callgraph.Target(p, &call)]
		return s.Name != "" && !s.Static && im.module.Symbols[im.globals[s.Name]].Kind != ir.External
	})
}

func (im *importer) copyOf(from *offer, p *ir.Proc) ir.SymbolID {
	m := &im.module
	if id, ok := im.copies[p]; ok {
		return id
	}
	id := m.AddSymbol(ir.Symbol{Name: from.parsed.Symbols[p.Symbol].Name})
	im.copies[p] = id
	symbol := func(id ir.SymbolID) ir.SymbolID {
		s := &from.parsed.Symbols[id]
		if s.Static {
			return im.copyOf(from, from.parsed.Proc(id))
		}
		if im.globals[s.Name] == 0 {
			im.globals[s.Name] = m.AddSymbol(ir.Symbol{Name: s.Name})
		}
		return im.globals[s.Name]
	}
	own := m.CopyProc(p, id, symbol, func(pos ir.Pos) ir.Pos { return m.Sources.AddPosition(from.parsed.Sources.Position(pos)) })
	if m.Layout != nil && *own.Layout == *m.Layout {
		own.Layout = m.Layout
	}
	return id
}
