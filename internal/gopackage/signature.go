package gopackage

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/lower/mach"
)

// kind classifies Go types by how their values reach Cmm.
type kind uint8

const (
	unsignedKind kind = iota
	signedKind
	floatKind
	boolKind
	pointerKind
	sliceKind
	stringKind
)

// variable is a parameter or a result of a Go function.
type variable struct {
	name   string
	goType string
	kind   kind
	typ    ir.Type // of each of its fields, on a 64-bit machine
	offset int
}

// export is a Go function that is made of a procedure.
type export struct {
	proc            *ir.Proc
	name            string
	comment         string // whole lines
	signature       string // from the parameters on
	params, results []variable
	size            int  // of them all
	seesWideNumbers bool // it is given memory whose bytes depend on the processor's order
}

// scalars has the types of numbers. Those that are not sized have other sizes on 32-bit processors.
var scalars = map[string]struct {
	kind  kind
	typ   ir.Type
	sized bool
}{
	"bool": {boolKind, ir.I8, true}, "byte": {unsignedKind, ir.I8, true}, "rune": {signedKind, ir.I32, true},
	"int8": {signedKind, ir.I8, true}, "int16": {signedKind, ir.I16, true},
	"int32": {signedKind, ir.I32, true}, "int64": {signedKind, ir.I64, true},
	"uint8": {unsignedKind, ir.I8, true}, "uint16": {unsignedKind, ir.I16, true},
	"uint32": {unsignedKind, ir.I32, true}, "uint64": {unsignedKind, ir.I64, true},
	"float32": {floatKind, ir.F32, true}, "float64": {floatKind, ir.F64, true},
	"int": {signedKind, ir.I64, false}, "uint": {unsignedKind, ir.I64, false}, "uintptr": {unsignedKind, ir.I64, false},
}

func (v *variable) isAddress() bool { return v.kind == pointerKind || v.hasLength() }
func (v *variable) hasLength() bool { return v.kind == sliceKind || v.kind == stringKind }

// fields are what a procedure gets of v. A slice's capacity is left out.
func (v *variable) fields() []mach.GoField {
	if v.hasLength() {
		return []mach.GoField{{Name: v.name + "_base", Offset: v.offset, Type: v.typ}, {Name: v.name + "_len", Offset: v.offset + ir.WordSize, Type: v.typ}}
	}
	return []mach.GoField{{Name: v.name, Offset: v.offset, Type: v.typ}}
}

func (v *variable) size() int {
	if v.kind == sliceKind {
		return 3 * ir.WordSize
	}
	return len(v.fields()) * v.typ.Size()
}

func fieldsOf(variables []variable) (fields []mach.GoField) {
	for i := range variables {
		fields = append(fields, variables[i].fields()...)
	}
	return fields
}

// parseExport reads the declaration of p, and compares it with p's parameters.
func parseExport(m *ir.Module, p *ir.Proc) (*export, error) {
	const preamble = "package p\n"
	source, positions := preamble+p.Go, token.NewFileSet()
	file, err := parser.ParseFile(positions, "", source, parser.SkipObjectResolution)
	var decl *ast.FuncDecl
	if err == nil && len(file.Decls) == 1 {
		decl, _ = file.Decls[0].(*ast.FuncDecl)
	}
	if decl == nil || decl.Body != nil || decl.Recv != nil || decl.Type.TypeParams != nil {
		return nil, fmt.Errorf(`%q is not the declaration of a plain Go function, such as "func Sum(xs []int64) int64"`, p.Go)
	}
	offset := func(pos token.Pos) int { return positions.Position(pos).Offset }
	x := &export{proc: p, name: decl.Name.Name, signature: strings.TrimPrefix(textOf(decl.Type), "func")}
	x.comment = strings.TrimSpace(source[len(preamble):offset(decl.Pos())])
	if x.comment == "" {
		x.comment = commentAbove(m.Sources, p.Pos)
	}
	if x.name == "init" || x.name == "main" || isReserved(x.name) {
		return nil, fmt.Errorf("a function cannot be named %s here", x.name)
	}
	if x.params, err = x.layOut(decl.Type.Params, ""); err != nil {
		return nil, err
	}
	if decl.Type.Results != nil {
		x.size = round.Up(x.size, ir.WordSize)
	}
	if x.results, err = x.layOut(decl.Type.Results, "ret"); err != nil {
		return nil, err
	}
	for _, v := range x.results {
		if v.isAddress() {
			return nil, fmt.Errorf("a result cannot be %s, since Go's collector cannot follow an address in Cmm; return an index or a length", v.goType)
		}
	}
	return x, cmp.Or(x.checkNames(), x.checkParams())
}

// commentAbove returns the lines that start with // just before that of pos.
func commentAbove(sources *ir.Sources, pos ir.Pos) string {
	text, at := sources.Text(pos)
	if text == "" {
		return ""
	}
	lines := strings.SplitN(text, "\n", at.Line)[:at.Line-1]
	first := len(lines)
	for first > 0 && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "//") {
		first--
	}
	lines = lines[first:]
	for i, line := range lines {
		lines[i] = printable(strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

// isReserved reports whether the generated code needs a name for itself.
func isReserved(name string) bool {
	return name == "_" || strings.HasPrefix(name, helperPrefix) || importPaths[name] != "" || doc.IsPredeclared(name)
}

// layOut places a list as Go does for assembly. Go's vet calls the unnamed results ret, ret1 and so on.
func (x *export) layOut(list *ast.FieldList, unnamed string) (variables []variable, err error) {
	if list == nil {
		return nil, nil
	}
	for _, field := range list.List {
		v, err := x.variableOf(field.Type)
		if err != nil {
			return nil, err
		}
		names := field.Names
		switch {
		case len(names) > 0:
		case unnamed == "":
			return nil, fmt.Errorf("the parameter of type %s needs a name", v.goType)
		case len(variables) == 0:
			names = []*ast.Ident{{Name: unnamed}}
		default:
			names = []*ast.Ident{{Name: unnamed + strconv.Itoa(len(variables))}}
		}
		for _, name := range names {
			v.name, v.offset = name.Name, round.Up(x.size, v.typ.Size())
			x.size = v.offset + v.size()
			variables = append(variables, v)
		}
	}
	return variables, nil
}

func (x *export) variableOf(t ast.Expr) (variable, error) {
	v := variable{goType: textOf(t), typ: ir.I64}
	if scalar, ok := scalars[v.goType]; ok {
		v.kind, v.typ = scalar.kind, scalar.typ
		return v, nil
	}
	if v.goType == "string" {
		v.kind = stringKind
		return v, nil
	}
	if pointer, ok := t.(*ast.StarExpr); ok {
		v.kind = pointerKind
		return v, x.checkElement(pointer.X)
	}
	if slice, ok := t.(*ast.ArrayType); ok && slice.Len == nil {
		v.kind = sliceKind
		return v, x.checkElement(slice.Elt)
	}
	return v, fmt.Errorf("%s cannot pass between Go and Cmm; use numbers, bools, strings, slices and pointers", v.goType)
}

// checkElement refuses memory that is known to hold pointers, or to differ in size between processors.
func (x *export) checkElement(t ast.Expr) error {
	for {
		array, ok := t.(*ast.ArrayType)
		if !ok || array.Len == nil {
			break
		}
		t = array.Elt
	}
	name := textOf(t)
	scalar, isScalar := scalars[name]
	isOwn := token.IsIdentifier(name) && !doc.IsPredeclared(name)
	if isScalar && !scalar.sized {
		return fmt.Errorf("the size of %s in memory depends on the processor; use a type such as int64", name)
	} else if !isScalar && !isOwn {
		return fmt.Errorf("memory of type %s cannot pass between Go and Cmm; use numbers, arrays of them, or a type of the package", name)
	}
	x.seesWideNumbers = x.seesWideNumbers || scalar.typ != ir.I8
	return nil
}

// checkNames refuses those that Go's assembler could take for a register or a macro.
func (x *export) checkNames() error {
	taken := map[string]bool{}
	for _, field := range slices.Concat(fieldsOf(x.params), fieldsOf(x.results)) {
		if taken[field.Name] {
			return fmt.Errorf("in Go assembly, two parameters or results would be named %s; rename one", field.Name)
		}
		taken[field.Name] = true
	}
	for _, v := range slices.Concat(x.params, x.results) {
		if v.name == "g" || token.IsExported(v.name) {
			return fmt.Errorf("a parameter or result cannot be named %s in Go assembly; start it with a small letter, and avoid g", v.name)
		}
		if slices.Contains([]string{"_", "len", "uintptr", "unsafe"}, v.name) || strings.HasPrefix(v.name, helperPrefix) {
			return fmt.Errorf("a parameter or result cannot be named %s here", v.name)
		}
	}
	return nil
}

func (x *export) checkParams() error {
	p, fields := x.proc, fieldsOf(x.params)
	if p.Style != ir.HighLevel || len(p.Params) != len(fields) {
		var names []string
		for _, field := range fields {
			names = append(names, field.Type.String()+" "+field.Name)
		}
		return fmt.Errorf("%s needs a procedure with the parameters (%s)", x.name, strings.Join(names, ", "))
	}
	for i, field := range fields {
		if local := &p.Locals[p.Params[i]]; !holds(local.Type, field.Type) {
			return fmt.Errorf("parameter %d is %s, but Go passes %s as %s", i+1, local.Type, field.Name, field.Type)
		}
	}
	return nil
}

// holds reports whether a Cmm value can stand for a Go number: it is the same float, or an integer as wide or wider.
func holds(t, goType ir.Type) bool {
	return t == goType || !t.IsFloatOrVector() && !goType.IsFloat() && !t.NarrowerThan(goType)
}

// textOf prints a type on one line. Package go/types would too, but is linked into every program that imports it.
func textOf(t ast.Expr) string {
	var text strings.Builder
	_ = format.Node(&text, token.NewFileSet(), t) // it fails only for what is no syntax
	return text.String()
}
