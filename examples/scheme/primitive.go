package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// valueType is a type that primitives check: the values whose masked bits equal a tag.
type valueType struct {
	name      string
	mask, tag int64
}

var (
	anyType       = valueType{}
	integerType   = valueType{"an integer", tagMask, integerTag}
	characterType = valueType{"a character", immediateMask, characterTag}
	pairType      = valueType{"a pair", tagMask, pairTag}
	vectorType    = valueType{"a vector", tagMask, vectorTag}
	stringType    = valueType{"a string", tagMask, stringTag}
	symbolType    = valueType{"a symbol", tagMask, symbolTag}
	recordType    = valueType{"a record", tagMask, recordTag}
	procedureType = valueType{"a procedure", tagMask, closureTag}
	twoIntegers   = []valueType{integerType, integerType}
)

// primitive is a procedure whose calls are compiled in line.
type primitive struct {
	params   []valueType
	variadic bool // it takes any number of values of any type
	folds    bool // (f a b c) is (f (f a b) c)
	build    func(use) cmm.Value
}

// use is a call of a primitive, whose arguments have the right types.
type use struct {
	*procedure
	node *node
	args []cmm.Value
}

func (u use) require(failed cmm.Value, message string, irritant ...cmm.Value) {
	u.failIf(failed, u.node.variable.name+": "+message, irritant...)
}

func (p *procedure) primitive(n *node) cmm.Value {
	prim, u := n.variable.primitive, use{p, n, each(n.operands, p.value)}
	p.b.At(n.pos)
	for i, t := range prim.params {
		if t != anyType {
			u.require(p.testType(cmm.Ne, u.args[i], t), "not "+t.name+":", u.args[i])
		}
	}
	return prim.build(u)
}

func (p *procedure) testType(op cmm.Op, value cmm.Value, t valueType) cmm.Value {
	return p.f.Op(op, p.f.Op(cmm.And, p.f.Op(cmm.Sub, value, cmm.Int(t.tag)), cmm.Int(t.mask)), cmm.Int(0))
}

// The runtime throws for a division by zero, so those need no test.
var primitives = map[string]*primitive{
	"+": {params: twoIntegers, folds: true, build: func(u use) cmm.Value {
		return u.checked("addo64", u.args[0], u.scaled(1))
	}},
	"-": {params: twoIntegers, folds: true, build: func(u use) cmm.Value {
		return u.checked("subo64", u.args[0], u.scaled(1))
	}},
	"*": {params: twoIntegers, folds: true, build: func(u use) cmm.Value {
		return u.f.Op(cmm.Add, u.checked("mulo64", u.scaled(0), u.number(1)), cmm.Int(integerTag))
	}},
	"quotient": {params: twoIntegers, build: func(u use) cmm.Value {
		return u.f.Op(cmm.Add, u.checked("mulo64", u.f.Op(cmm.Quot, u.number(0), u.number(1)), cmm.Int(1<<tagBits)), cmm.Int(integerTag))
	}},
	"remainder": {params: twoIntegers, build: func(u use) cmm.Value {
		return u.integer(u.f.Op(cmm.Rem, u.number(0), u.number(1)))
	}},
	"char->integer": {params: []valueType{characterType}, build: func(u use) cmm.Value {
		return u.integer(u.f.Op(cmm.ShrL, u.args[0], cmm.Int(immediateBits)))
	}},
	"integer->char": {params: []valueType{integerType}, build: func(u use) cmm.Value {
		u.require(u.f.Op(cmm.GtU, u.number(0), cmm.Int(0x10ffff)), "not a code point:", u.args[0])
		return u.f.Op(cmm.Add, u.f.Op(cmm.Shl, u.number(0), cmm.Int(immediateBits)), cmm.Int(characterTag))
	}},
	"cons": {params: []valueType{anyType, anyType}, build: func(u use) cmm.Value {
		return u.list(u.args[1], u.args[0])
	}},
	"vector": {variadic: true, build: func(u use) cmm.Value {
		return u.f.New(u.arrays[vectorType], u.args...)
	}},
	"eq?": comparison(cmm.Eq, anyType), "eqv?": comparison(cmm.Eq, anyType),
	"=": comparison(cmm.Eq, integerType), "char=?": comparison(cmm.Eq, characterType),
	"<": comparison(cmm.Lt, integerType), "char<?": comparison(cmm.Lt, characterType),
	">":  comparison(cmm.Gt, integerType),
	"<=": comparison(cmm.Le, integerType),
	">=": comparison(cmm.Ge, integerType),
}

func init() {
	for name, t := range map[string]valueType{
		"integer?": integerType, "number?": integerType, "char?": characterType, "pair?": pairType, "vector?": vectorType,
		"string?": stringType, "symbol?": symbolType, "%record?": recordType, "procedure?": procedureType,
		"null?": {mask: -1, tag: nullValue}, "not": {mask: -1, tag: falseValue}, "%unbound?": {mask: -1, tag: unboundValue},
	} {
		primitives[name] = &primitive{params: []valueType{anyType}, build: func(u use) cmm.Value {
			return u.boolean(u.testType(cmm.Eq, u.args[0], t))
		}}
	}
	for _, name := range []string{"car", "cdr"} {
		primitives[name] = &primitive{params: []valueType{pairType}, build: func(u use) cmm.Value {
			return u.f.LoadField(u.args[0], u.pair.Field(name))
		}}
		primitives["set-"+name+"!"] = &primitive{params: []valueType{pairType, anyType}, build: func(u use) cmm.Value {
			u.f.StoreField(u.args[0], u.pair.Field(name), u.args[1])
			return unspecified
		}}
	}
	addArray("vector", vectorType, anyType)
	addArray("string", stringType, characterType)
}

func comparison(op cmm.Op, t valueType) *primitive {
	return &primitive{params: []valueType{t, t}, build: func(u use) cmm.Value {
		return u.boolean(u.f.Op(op, u.args[0], u.args[1]))
	}}
}

// addArray adds the primitives of vectors or of strings, which differ only in their tags.
func addArray(name string, t, element valueType) {
	length := func(u use) cmm.Value { return u.f.LengthOf(u.args[0], u.arrays[t]) }
	index := func(u use) cmm.Value {
		u.require(u.f.Op(cmm.GeU, u.number(1), length(u)), "index out of range:", u.args[1])
		return u.number(1)
	}
	primitives[name+"-length"] = &primitive{params: []valueType{t}, build: func(u use) cmm.Value { return u.integer(length(u)) }}
	primitives[name+"-ref"] = &primitive{params: []valueType{t, integerType}, build: func(u use) cmm.Value {
		return u.f.LoadElement(u.args[0], u.arrays[t], index(u))
	}}
	primitives[name+"-set!"] = &primitive{params: []valueType{t, integerType, element}, build: func(u use) cmm.Value {
		u.f.StoreElement(u.args[0], u.arrays[t], index(u), u.args[2])
		return unspecified
	}}
}

// scaled is an integer argument without its tag: eight times the number.
func (u use) scaled(i int) cmm.Value { return u.f.Op(cmm.Sub, u.args[i], cmm.Int(integerTag)) }

func (u use) number(i int) cmm.Value { return u.f.Op(cmm.ShrA, u.args[i], cmm.Int(tagBits)) }

func (u use) integer(number cmm.Value) cmm.Value {
	return u.f.Op(cmm.Add, u.f.Op(cmm.Shl, number, cmm.Int(tagBits)), cmm.Int(integerTag))
}

func (u use) boolean(condition cmm.Value) cmm.Value {
	return u.f.Op(cmm.Select, condition, cmm.Int(trueValue), cmm.Int(falseValue))
}

func (u use) checked(prim string, a, b cmm.Value) cmm.Value {
	results := u.f.Prim(prim, a, b)
	u.require(results[1], "integer overflow")
	return results[0]
}

// primitiveDefinitions defines the primitives as procedures too, like (define (car a) (car a)), for
// their use as values. The prelude has its own for those that take any number of arguments.
func primitiveDefinitions() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(primitives)) {
		if !strings.ContainsAny(name[:1], "+-*<=>") && !primitives[name].variadic {
			call := "(" + name + " a b c"[:2*len(primitives[name].params)] + ")"
			text.WriteString("(define " + call + " " + call + ")\n")
		}
	}
	return text.String()
}
