package ssa

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// Parse fills f, which has just been reset, from the text that [Func.Print] writes, and analyses it:
//
//	start:
//	  entry
//	  bits64 list = result R1
//	  goto loop
//	loop: from start loop
//	  bits64 cell = phi list next
//	  bits64 next = load.bits64 [cell + 8]
//	  if next then loop else done likely
//	done:
//	  return R1=cell
//
// Values and blocks may have any names, and keep them when f is printed. Only a block with phis needs
// to list its predecessors. A symbol that f.Module lacks is added to it as an external one, and "//"
// starts a comment. Parse checks only the syntax: package verify checks the rest.
func (f *Func) Parse(text string) (err error) {
	p := parser{f: f, values: map[string]ID{}, blocks: map[string]BlockID{}}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case syntaxError:
			err = fault
		default:
			panic(fault)
		}
	}()
	// Phis and branches name what comes later, so a first reading declares every name.
	f.valueNames = []string{""}
	p.eachLine(text, p.declare)
	if len(f.Blocks) == 0 {
		p.fail("there is no block")
	}
	p.block = NoBlock
	p.eachLine(text, p.define)
	p.findPredecessors()
	f.Analyze()
	return nil
}

type syntaxError struct{ error }

type parser struct {
	f      *Func
	values map[string]ID
	blocks map[string]BlockID

	line      int
	words     []string // what is left of the line
	block     BlockID
	producer  ID     // the latest entry or call, which results belong to
	listsPred []bool // by block
}

func (p *parser) fail(format string, args ...any) {
	panic(syntaxError{fmt.Errorf("line %d: %s", p.line, fmt.Sprintf(format, args...))})
}

// A word is a comment, a bracket, or a run of other characters, in which quotes and parentheses nest.
var wordPattern = regexp.MustCompile(`//.*|[\[\]{},]|(?:"(?:[^"\\]|\\.)*"|\([^)]*\)|[^\s\[\]{},])+`)

func (p *parser) eachLine(text string, read func()) {
	p.line = 0
	for line := range strings.Lines(text) {
		p.line++
		p.words = slices.DeleteFunc(wordPattern.FindAllString(line, -1), func(word string) bool {
			return strings.HasPrefix(word, "//")
		})
		if len(p.words) > 0 {
			read()
		}
	}
}

func (p *parser) next() string {
	if len(p.words) == 0 {
		p.fail("the line ends too soon")
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func (p *parser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

func (p *parser) accept(word string) bool {
	found := p.peek() == word
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail("want %q, not %q", word, p.peek())
	}
}

func (p *parser) isHeading() bool { return strings.HasSuffix(p.peek(), ":") }

func (p *parser) isDefinition() bool { return len(p.words) > 2 && p.words[2] == "=" }

func (p *parser) declare() {
	f := p.f
	switch {
	case p.isHeading():
		name := strings.TrimSuffix(p.next(), ":")
		if _, defined := p.blocks[name]; defined {
			p.fail("%s is defined twice", name)
		}
		p.blocks[name] = f.NewBlock()
		f.Blocks[p.blocks[name]].Kind = Exit
		f.blockNames, p.listsPred = append(f.blockNames, name), append(p.listsPred, false)
	case p.isDefinition():
		name := p.words[1]
		if p.values[name] != 0 {
			p.fail("%s is defined twice", name)
		}
		p.values[name] = f.NewValue(Value{})
		f.valueNames = append(f.valueNames, name)
	}
}

func (p *parser) define() {
	switch {
	case p.accept("frame"):
		p.fields(&p.f.Frame)
	case p.accept("data"):
		table, err := hex.DecodeString(p.next())
		if err != nil {
			p.fail("%v", err)
		}
		p.f.Tables = append(p.f.Tables, table)
	case p.isHeading():
		p.heading()
	case p.block == NoBlock:
		p.fail("this is in no block")
	case p.accept("goto"):
		p.branch(Goto, 0, p.blockNamed(p.next()))
	case p.accept("if"):
		p.conditional()
	case p.accept("switch"):
		p.multiway()
	default:
		p.value()
	}
	if len(p.words) > 0 {
		p.fail("%q is left over", p.peek())
	}
}

func (p *parser) heading() {
	p.block = p.blockNamed(strings.TrimSuffix(p.next(), ":"))
	if p.accept("from") {
		p.f.Blocks[p.block].Preds, p.listsPred[p.block] = p.blocksUpTo(","), true
	}
	if p.accept(",") {
		p.words = nil // a remark
	}
}

func (p *parser) blocksUpTo(end string) (blocks []BlockID) {
	for len(p.words) > 0 && p.peek() != end {
		blocks = append(blocks, p.blockNamed(p.next()))
	}
	return blocks
}

func (p *parser) blockNamed(name string) BlockID {
	id, ok := p.blocks[name]
	if !ok {
		p.fail("there is no block %s", name)
	}
	return id
}

func (p *parser) findPredecessors() {
	for from := range BlockID(len(p.f.Blocks)) {
		for _, to := range p.f.Blocks[from].Succs {
			if !p.listsPred[to] {
				p.f.Blocks[to].Preds = append(p.f.Blocks[to].Preds, from)
			}
		}
	}
}

func (p *parser) branch(kind BlockKind, control ID, succs ...BlockID) *Block {
	b := &p.f.Blocks[p.block]
	b.Kind, b.Control, b.Succs = kind, control, succs
	return b
}

func (p *parser) conditional() {
	control := p.operand(p.next())
	p.expect("then")
	then := p.blockNamed(p.next())
	p.expect("else")
	b := p.branch(If, control, then, p.blockNamed(p.next()))
	for likelihood, name := range likelihoodNames {
		if p.accept(strings.TrimSpace(name)) {
			b.Likely = likelihood
		}
	}
	b.Measured = p.accept("measured")
	if b.Measured || p.accept("chance") {
		b.Probability = p.percentage()
	}
	if p.accept("disorder") {
		b.Disorder = p.percentage()
	}
}

func (p *parser) percentage() float32 { return (float32(p.number(p.next())) + 0.5) / 100 }

func (p *parser) multiway() {
	control := p.operand(p.next())
	p.expect("to")
	b := p.branch(Switch, control, p.blocksUpTo("range")...)
	p.expect("range")
	b.Table = &Table{Default: -1}
	b.Table.Low = uint64(p.number(p.next()))
	b.Table.High = uint64(p.number(p.next()))
	for len(p.words) > 0 && !p.accept("measured") {
		value, name, _ := strings.Cut(p.next(), ":")
		succ := int32(slices.Index(b.Succs, p.blockNamed(name)))
		if value == "default" {
			b.Table.Default = succ
		} else {
			b.Table.Cases = append(b.Table.Cases, Case{uint64(p.number(value)), succ})
		}
	}
	for len(p.words) > 0 {
		b.Table.Shares = append(b.Table.Shares, p.percentage())
	}
}

// number reads 64 bits, which may be written with a sign or without.
func (p *parser) number(text string) int64 {
	if bits, err := strconv.ParseUint(text, 0, 64); err == nil {
		return int64(bits)
	}
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		p.fail("want a number, not %q", text)
	}
	return n
}

// lookUp returns the member of an enumeration, below limit, that has a name.
func lookUp[T ~uint8](p *parser, what, name string, limit T, nameOf func(T) string) T {
	for member := range limit {
		if name != "" && nameOf(member) == name {
			return member
		}
	}
	p.fail("there is no %s %q", what, name)
	return 0
}

func (p *parser) typeNamed(name string) ir.Type {
	for _, t := range [...]ir.Type{ir.V128, ir.V256} {
		if name == typeName(t) {
			return t
		}
	}
	return lookUp(p, "type", name, ir.NumScalars, ir.Type.String)
}

func (p *parser) portNamed(name string) abi.Port {
	port, ok := abi.ParsePort(name)
	if !ok {
		p.fail("there is no port %q", name)
	}
	return port
}
