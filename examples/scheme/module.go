package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

// product is what the compiler makes. runtime.cmm gets it as a macro.
type product string

const (
	executable product = "EXECUTABLE"
	library    product = "LIBRARY"
	session    product = "SESSION"  // the first module of a REPL
	addition   product = "ADDITION" // each later one
)

// compiler is what the modules of one program share.
type compiler struct {
	expander
	options *cmmc.Options
	prelude *scope
	names   map[role]string
	intern  func(name string) int64 // once the program is running, it makes the symbols
}

// role is the code, the closure or the value of a variable.
type role struct {
	variable *variable
	name     string
}

// module is a Cmm module under construction. It gets code and data when they are first named, so a program
// contains only what it needs of the prelude.
type module struct {
	*compiler
	b       *cmm.Builder
	pending []func()

	pair, symbol *cmm.ObjectType
	arrays       map[valueType]*cmm.ObjectType
	constants    map[constantKey]cmm.Value
	roots        *cmm.DataBuilder // static data that can come to point into the heap
	leaves       *cmm.DataBuilder // and that cannot
	lastSymbol   cmm.Value
}

// once returns the symbol for a role. The first time, it arranges for define to be called later.
func (m *module) once(v *variable, what string, define func(name string)) cmm.Value {
	key := role{v, what}
	if m.names[key] == "" {
		name := fmt.Sprintf("%s.%d", what, len(m.names)) // which later modules can import
		m.names[key], m.pending = name, append(m.pending, func() { define(name) })
	}
	return m.b.Symbol(m.names[key])
}

// builtin is the code of one of the prelude's procedures.
func (m *module) builtin(name string) cmm.Value {
	return m.code(m.prelude.lookup(identifier{text: name}).variable.function)
}

// generate makes a module whose procedure scheme_main runs main.
func (c *compiler) generate(kind product, main *function) (*cmm.Module, error) {
	options := *c.options
	options.Defines = slices.Concat(options.Defines, representation(), []string{string(kind)})
	runtime, err := cmmc.Parse(&options, cmmc.Source{Name: "<runtime.cmm>", Text: runtimeText})
	if err != nil {
		return nil, err
	}
	m := &module{compiler: c, b: cmm.Extend(runtime), constants: map[constantKey]cmm.Value{}, lastSymbol: cmm.Int(falseValue)}
	m.b.At(builtIn)
	m.roots, m.leaves = m.b.Data(cmm.Roots), m.b.Data(cmm.DataSection)
	m.declareTypes()
	m.addEntries(kind, main)
	for i := 0; i < len(m.pending); i++ {
		m.pending[i]()
	}
	m.leaves.Label("last_symbol")
	m.leaves.Words(m.lastSymbol)
	return m.b.Finish()
}

func (m *module) addEntries(kind product, main *function) {
	runner := "%main"
	switch kind {
	case addition:
		runner = "%evaluate"
	case session:
		f := m.b.Proc("intern_bytes")
		f.Jump(m.builtin("%intern-bytes"), f.Param(cmm.GCPtr, "bytes"))
	case library:
		for _, v := range m.exports {
			m.export(v.function)
		}
	}
	f := m.b.Proc("scheme_main")
	f.Call(m.builtin(runner), m.closure(main))
	f.Return()
}

// export makes a C function that takes and returns integers.
func (m *module) export(fn *function) {
	integer := cmm.CType{Type: cmm.I64}
	signature := &cmm.Export{Params: slices.Repeat([]cmm.CType{integer}, len(fn.params)), Result: integer}
	f := m.b.ProcWith(strings.ReplaceAll(fn.variable.name, "-", "_"), cmm.ProcOptions{Export: signature})
	f.Call(m.b.Symbol("scheme_start"))
	u := use{procedure: m.newProcedure(f)}
	args := each(fn.params, func(*variable) cmm.Value { return u.integer(f.Param(cmm.I64, "")) })
	result := f.Call(m.builtin("%call-from-c"), m.closure(fn), u.list(cmm.Int(nullValue), args...)).Result(cmm.GCPtr)
	f.Return(f.Op(cmm.ShrA, result, cmm.Int(tagBits)))
}
