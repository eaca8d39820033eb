package syntax

import "github.com/cmmc/cmmc/internal/ir"

// fileMacros shows a file's macros to [ir.ReadLayout].
type fileMacros struct {
	pp   *preprocessor
	last ir.Pos // the last definition that had no value of the kind asked for
}

func (m *fileMacros) Defined(macroName string) bool { return m.pp.lookup(macroName).macro != nil }

func (m *fileMacros) use(macroName string) []token {
	id := m.pp.intern(macroName)
	return []token{{kind: tokName, val: id, pos: m.pp.names[id].macro.name}}
}

func (m *fileMacros) Int(macroName string) (int64, bool) {
	e, use := cEvaluator{pp: m.pp, strict: true}, m.use(macroName)
	value := e.evaluate(use, use[0].pos)
	if e.problem != "" {
		m.last = use[0].pos
	}
	return int64(value), e.problem == ""
}

func (m *fileMacros) Name(macroName string) (string, bool) {
	use := m.use(macroName)
	tokens := m.pp.appendExpanded(nil, use)
	if len(tokens) != 1 || tokens[0].kind != tokName {
		m.last = use[0].pos
		return "", false
	}
	return m.pp.text(tokens[0]), true
}
