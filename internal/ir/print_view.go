package ir

import (
	"slices"
	"strings"
)

func (w *printer) sourceType(t *SourceType) {
	w.put("describe ", quote(t.Name), " ", SourceKindNames[t.Kind], " ")
	if !t.Kind.HasFields() {
		w.put(t.Type.String())
		if t.Shift != 0 {
			w.printf(" >> %d", t.Shift)
		}
		w.put(";\n")
		return
	}
	w.put("{\n")
	for _, field := range t.Fields {
		w.printf("  %s %s %d;\n", quote(field.Name), quote(field.Type), field.At)
	}
	w.put("}\n")
}

// scopePrinter knows the scopes that are open in the text.
type scopePrinter struct {
	open      []ScopeID
	described map[ScopeID][]LocalID
}

func (w *printer) beginScopes() {
	w.scopes = scopePrinter{}
	for id := range w.p.Locals {
		if v := w.p.Locals[id].Described; v != nil {
			if w.scopes.described == nil {
				w.scopes.described = map[ScopeID][]LocalID{}
			}
			w.scopes.described[v.Scope] = append(w.scopes.described[v.Scope], LocalID(id))
		}
	}
	w.describeLocals(0)
}

// describeLocals goes by their names, since parsing numbers them in another order.
func (w *printer) describeLocals(scope ScopeID) {
	locals := w.scopes.described[scope]
	slices.SortStableFunc(locals, func(a, b LocalID) int {
		return strings.Compare(w.p.Locals[a].Described.Name, w.p.Locals[b].Described.Name)
	})
	for _, id := range locals {
		v := w.p.Locals[id].Described
		w.indent()
		w.put("describe ", w.local(id), " ", quote(v.Name))
		if v.Type != "" {
			w.put(" ", quote(v.Type))
		}
		w.put(";\n")
	}
	delete(w.scopes.described, scope)
}

// enterScope closes and opens scopes until the innermost is the given one.
func (w *printer) enterScope(scope ScopeID) {
	s := &w.scopes
	var opening []ScopeID
	for ; scope != 0; scope = w.p.Scopes[scope-1] {
		s.closeAbove(w, scope)
		if len(s.open) > 0 && s.open[len(s.open)-1] == scope {
			break
		}
		opening = append(opening, scope)
	}
	s.closeAbove(w, scope)
	for _, id := range slices.Backward(opening) {
		w.indent()
		w.put("scope {\n")
		s.open = append(s.open, id)
		w.depth++
		w.describeLocals(id)
	}
}

// closeAbove closes the scopes that begin after the given one, and so cannot hold it.
func (s *scopePrinter) closeAbove(w *printer, scope ScopeID) {
	for len(s.open) > 0 && s.open[len(s.open)-1] > scope {
		s.open = s.open[:len(s.open)-1]
		w.depth--
		w.indent()
		w.put("}\n")
	}
}
