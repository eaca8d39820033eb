package profile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

const (
	// prior is added to the count of every edge, since one that was not taken still may be.
	prior = 0.25
	// leastChance keeps the chances of both edges of a branch apart from 0 and 1 in a float32.
	leastChance = 1.0 / (1 << 20)
	// An edge is cold if it was never taken in so many runs of its branch.
	coldAfter = 16
	// A `likely` mark stays unless its branch went the other way more often than this.
	mostSurprises = 1.0 / 16
)

type annotator struct {
	total  float64 // of the module's counters, among which the misses are few
	byKey  map[procKey]ir.SymbolID
	byName map[string]ir.SymbolID
}

// Annotate returns a copy of m with the measures that ir/measured.go describes.
func (profile *Profile) Annotate(m *ir.Module) *ir.Module {
	a := annotator{total: 1, byKey: map[procKey]ir.SymbolID{}, byName: map[string]ir.SymbolID{}}
	keys, sites := make([]procKey, len(m.Procs)), make([][]site, len(m.Procs))
	for i, p := range m.Procs {
		keys[i], sites[i] = survey(m, p)
		a.byKey[keys[i]], a.byName[keys[i].Name] = p.Symbol, p.Symbol
		if c := profile.procs[keys[i]]; c != nil {
			a.total += sum(c.counters)
		}
	}
	out := *m
	out.Procs = make([]*ir.Proc, len(m.Procs))
	for i, old := range m.Procs {
		p := copyOf(old)
		switch c := profile.procs[keys[i]]; {
		case c != nil:
			a.annotate(p, sites[i], c)
		case profile.names[keys[i].Name]:
			p.Measured = &ir.Measure{Unknown: "its branches or calls have changed since the profile was made"}
		default:
			p.Measured = &ir.Measure{Unknown: "the profile has no procedure of this name"}
		}
		out.Procs[i] = p
	}
	return &out
}

func sum(counters []float64) (total float64) {
	for _, n := range counters {
		total += n
	}
	return total
}

func (a *annotator) annotate(p *ir.Proc, sites []site, c *counts) {
	p.Measured = &ir.Measure{Heat: float32(c.counters[0] / a.total)}
	var addressed []ir.LabelID
	var arrivals []float64
	for _, at := range sites {
		s, own := &p.Stmts[at.stmt], c.counters[at.first:][:at.counters]
		switch s.Kind {
		case ir.StmtIf:
			annotateIf(p, s, own)
		case ir.StmtSwitch:
			p.Switches[s.Index].Shares = sharesOf(at.targets, own)
		case ir.StmtLabel:
			addressed, arrivals = append(addressed, s.Label()), append(arrivals, own[0])
		default:
			p.Calls[s.Index].Measured = &ir.Measure{Heat: float32(own[0] / a.total), Callees: a.callees(c.callees[at.first], own[0])}
		}
	}
	shares := sharesOf(addressed, arrivals)
	for i := range p.Switches {
		if p.Switches[i].OnAddress {
			p.Switches[i].Shares = shares
		}
	}
}

// annotateIf leaves a branch that never ran to the optimiser's guesses.
func annotateIf(p *ir.Proc, s *ir.Stmt, counters []float64) {
	yes, no := counters[yesCounter], counters[noCounter]
	runs := yes + no
	if runs == 0 {
		return
	}
	p.SetOutcomes(s, float32(min(max((yes+prior)/(runs+2*prior), leastChance), 1-leastChance)), disorderOf(counters))
	switch {
	case no == 0 && runs >= coldAfter:
		s.Likely = ir.Likely
	case yes == 0 && runs >= coldAfter:
		s.Likely = ir.Unlikely
	case s.Likely == ir.Likely && no > mostSurprises*runs, s.Likely == ir.Unlikely && yes > mostSurprises*runs:
		s.Likely = ir.NoGuess
	}
}

func sharesOf(targets []ir.LabelID, taken []float64) (shares []ir.Share) {
	runs := sum(taken)
	if runs == 0 {
		return nil
	}
	each := 2 * prior / float64(len(targets))
	for i, label := range targets {
		share := ir.Share{Label: label}
		if taken[i] > 0 || runs < coldAfter {
			share.Share = float32(max((taken[i]+each)/(runs+2*prior), leastChance))
		}
		shares = append(shares, share)
	}
	return shares
}

// callees finds a procedure by its name if its shape has changed, since calls still go to it.
func (a *annotator) callees(reached map[procKey]float64, runs float64) (list []ir.Callee) {
	times := map[ir.SymbolID]float64{}
	for _, key := range slices.SortedFunc(maps.Keys(reached), compareKeys) { // rounding depends on the order
		if symbol := cmp.Or(a.byKey[key], a.byName[key.Name]); symbol != 0 && reached[key] > 0 {
			times[symbol] += reached[key]
		}
	}
	for symbol, n := range times {
		list = append(list, ir.Callee{Symbol: symbol, Share: float32(n / max(n, runs))})
	}
	slices.SortFunc(list, func(x, y ir.Callee) int {
		return cmp.Or(cmp.Compare(y.Share, x.Share), cmp.Compare(x.Symbol, y.Symbol))
	})
	return list
}

func compareKeys(x, y procKey) int {
	return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Shape, y.Shape), cmp.Compare(x.Counters, y.Counters))
}
