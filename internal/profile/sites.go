// Package profile makes a module count its branches and calls as it runs, and later puts those counts back
// on the module for the optimiser.
//
// Both steps work on the checked IR, before any lowering. So a profile does not depend on the target, the level
// of optimisation or what was inlined, and [Instrument] and [Profile.Annotate] meet the same *sites* in the same order.
// A procedure is known by its name and by a hash of its sites, its *shape*. An edit that changes the shape
// loses the counts of that procedure alone.
package profile

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
)

// site is a statement that has counters. A switch has one for each label that it may go to, and patterns.go lists
// those of an `if`. A call has one, and so has a label whose address is taken, which stands for the edges of every
// `goto *`. A procedure's first counter is for its entry.
type site struct {
	stmt            int
	first, counters int
	targets         []ir.LabelID // of a switch
}

// procKey identifies a procedure from one build to the next.
type procKey struct {
	Name     string
	Shape    uint64
	Counters int
}

// survey lists the sites of p in order.
func survey(m *ir.Module, p *ir.Proc) (key procKey, sites []site) {
	key = procKey{Name: m.Symbols[p.Symbol].Name, Counters: 1}
	isAddressed := p.AddressedLabels()
	var shape []byte
	for i := range p.Stmts {
		s, at := &p.Stmts[i], site{stmt: i, first: key.Counters, counters: 1}
		switch {
		case s.Kind == ir.StmtIf:
			at.counters = ifCounters
			shape = append(shape, p.Exprs[s.X].Op.String()...)
		case s.Kind == ir.StmtSwitch && !p.GoesToAddress(s):
			at.targets = distinctTargets(p, s)
			at.counters = len(at.targets)
			for _, c := range p.Switches[s.Index].Cases {
				shape = binary.AppendUvarint(shape, c.Value)
			}
		case s.Kind == ir.StmtCall || s.Kind == ir.StmtJump:
			shape = append(shape, m.Symbols[callgraph.Target(p, &p.Calls[s.Index])].Name...)
		case s.Kind == ir.StmtLabel && isAddressed[s.Label()]:
		default:
			continue
		}
		shape = binary.AppendUvarint(append(shape, byte(s.Kind)), uint64(at.counters))
		sites = append(sites, at)
		key.Counters += at.counters
	}
	key.Shape = hash(shape)
	return key, sites
}

// distinctTargets lists those of a switch in the order of their first cases.
func distinctTargets(p *ir.Proc, s *ir.Stmt) (targets []ir.LabelID) {
	seen := map[ir.LabelID]bool{}
	p.EachTarget(s, func(label ir.LabelID) {
		if !seen[label] {
			seen[label], targets = true, append(targets, label)
		}
	})
	return targets
}

func isIndirect(p *ir.Proc, s *ir.Stmt) bool {
	return (s.Kind == ir.StmtCall || s.Kind == ir.StmtJump) && callgraph.Target(p, &p.Calls[s.Index]) == 0
}

func hash(bytes []byte) uint64 {
	h := fnv.New64a()
	h.Write(bytes)
	return h.Sum64()
}

// copyOf returns a procedure whose statements, calls and switches can be replaced, and its other lists added to.
func copyOf(old *ir.Proc) *ir.Proc {
	p := old.Extended()
	p.Stmts, p.Calls, p.Switches = slices.Clone(p.Stmts), slices.Clone(p.Calls), slices.Clone(p.Switches)
	return p
}
