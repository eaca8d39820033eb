package ir

// varies reports whether a procedure rightly gives different calls different numbers of results:
// each of its returns suits some call, and each call that names results has a return.
func (r *resultChecker) varies(p *Proc) bool {
	if r.calls == nil {
		r.calls, r.varying = map[*Proc][]*demand{}, map[*Proc]bool{}
		for i := range r.facts {
			for j := range r.facts[i].demands {
				d := &r.facts[i].demands[j]
				r.calls[d.callee] = append(r.calls[d.callee], d)
			}
		}
	}
	if _, known := r.varying[p]; !known {
		r.varying[p] = r.pairsByCount(p, r.calls[p])
	}
	return r.varying[p]
}

func (r *resultChecker) pairsByCount(p *Proc, calls []*demand) bool {
	expected := map[int][]Type{}
	for _, d := range calls {
		if other, ok := expected[len(d.types)]; ok && !sameTypes(other, d.types) {
			return false
		}
		expected[len(d.types)] = d.types
	}
	given, seen := map[int]bool{0: true}, map[*Proc]bool{p: true}
	for pending := []*Proc{p}; len(pending) > 0; pending = pending[1:] {
		for _, stmt := range r.facts[r.index(pending[0])].exits {
			if callee, x := r.follow(pending[0], stmt); callee != nil && !seen[callee] {
				seen[callee], pending = true, append(pending, callee)
			} else if x.proc != nil {
				count := len(r.types(x))
				if want, ok := expected[count]; !ok || !r.settleExit(x, want) {
					return false
				}
				given[count] = true
			}
		}
	}
	for count := range expected {
		if !given[count] {
			return false
		}
	}
	return true
}
