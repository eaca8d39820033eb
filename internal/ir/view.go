package ir

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/spelling"
)

// This file holds what a front end tells debuggers of its own language. None of it changes the code.

// ScopeID is 0 for a whole procedure, or else one more than an index into [Proc.Scopes].
type ScopeID int32

// View is how a debugger shows a local.
type View struct {
	Name  string
	Type  string  // a [SourceType], or "" for its own
	Scope ScopeID // whose statements can see it
	Pos   Pos
}

// View returns that of l, whose name is empty if a debugger should not show it.
func (l *Local) View() View {
	if l.Described != nil {
		return *l.Described
	}
	return View{Name: l.Name}
}

// SourceKind is the kind of a [SourceType].
type SourceKind uint8

// The kinds of source type.
const (
	SourceSigned SourceKind = iota + 1
	SourceUnsigned
	SourceBoolean
	SourceCharacter
	SourceFloat
	SourceRecord
	SourceTagged
	NumSourceKinds
)

// SourceKindNames is how text writes each.
var SourceKindNames = [NumSourceKinds]string{
	SourceSigned: "signed", SourceUnsigned: "unsigned", SourceBoolean: "boolean", SourceCharacter: "character",
	SourceFloat: "float", SourceRecord: "record", SourceTagged: "tagged",
}

// HasFields reports whether types of this kind are made of others.
func (k SourceKind) HasFields() bool { return k == SourceRecord || k == SourceTagged }

// PointerSuffix, after the name of a record, gives the name of a pointer to it.
const PointerSuffix = "*"

// SourceType is a type of a front end's language. Types refer to each other by name, and the types of Cmm have their own.
type SourceType struct {
	Name   string
	Kind   SourceKind
	Type   Type // that holds a number
	Shift  int  // how many low bits of an integer are no part of it
	Fields []SourceField
	Pos    Pos
}

// SourceField is a field of a record, or one of the things that a tagged word may be.
type SourceField struct {
	Name, Type string
	At         int // the offset in bytes, or the tag in the word's low three bits
}

// SourceSizes gives the size of each type that a variable or a field can have.
func SourceSizes(types []SourceType) map[string]int {
	sizes := map[string]int{}
	for _, t := range slices.Backward(types) {
		switch t.Kind {
		case SourceRecord:
			sizes[t.Name+PointerSuffix] = WordSize
		case SourceTagged:
			sizes[t.Name] = WordSize
		default:
			sizes[t.Name] = t.Type.Size()
		}
	}
	for _, t := range ValueTypes {
		sizes[t.String()] = t.Size()
	}
	return sizes
}

func (t *SourceType) mistake() string {
	switch {
	case !IsDisplayName(t.Name) || strings.HasSuffix(t.Name, PointerSuffix):
		return "the name of a source type must be UTF-8 text that does not end in '*'"
	case t.Kind == 0 || t.Kind >= NumSourceKinds:
		return "unknown kind of source type"
	case t.Kind.HasFields() && (t.Type != Void || t.Shift != 0):
		return "a record or a tagged type has only fields"
	case t.Kind.HasFields():
		return ""
	case !t.Type.Valid() || t.Type.IsFloat() != (t.Kind == SourceFloat) || len(t.Fields) > 0:
		return "this kind of source type needs no fields, and a type of Cmm that can hold it"
	case t.Shift < 0 || t.Shift >= t.Type.Bits() || t.Shift != 0 && t.Kind == SourceFloat:
		return "only an integer can be shifted, by less than its width"
	}
	return ""
}

func (t *SourceType) equals(other *SourceType) bool {
	return t.Kind == other.Kind && t.Type == other.Type && t.Shift == other.Shift && slices.Equal(t.Fields, other.Fields)
}

type viewChecker struct {
	*Reporter
	types map[string]*SourceType
	sizes map[string]int // made on first use
	m     *Module
}

func checkViews(m *Module, report *Reporter) {
	c := viewChecker{Reporter: report, m: m, types: map[string]*SourceType{}}
	for i := range m.SourceTypes {
		t := &m.SourceTypes[i]
		first := cmp.Or(c.types[t.Name], t)
		c.types[t.Name] = first
		if mistake := t.mistake(); mistake != "" {
			c.Errorf(t.Pos, "%s", mistake)
			return
		}
		if !t.equals(first) {
			c.Errorf(t.Pos, "the source type '%s' is described again in another way", t.Name)
			c.Notef(first.Pos, "the first description is here")
		}
	}
	for i := range m.SourceTypes {
		c.checkFields(&m.SourceTypes[i])
	}
	for _, p := range m.Procs {
		for i := range p.Locals {
			l := &p.Locals[i]
			if v := l.Described; v != nil && v.Type != "" && c.sizeOf(v.Type, v.Pos) > l.Type.Size() {
				c.Errorf(v.Pos, "%s is %s, which is too small for a '%s'", l.describe(), l.Type, v.Type)
			}
		}
	}
}

func (c *viewChecker) checkFields(t *SourceType) {
	const mostOffset = 1 << 30
	var tags [WordSize]bool
	for _, field := range t.Fields {
		c.sizeOf(field.Type, t.Pos)
		switch {
		case !IsDisplayName(field.Name):
			c.Errorf(t.Pos, BadDisplayName)
		case t.Kind == SourceRecord && (field.At < 0 || field.At > mostOffset):
			c.Errorf(t.Pos, "the offset of '%s' must be from 0 to %d", field.Name, mostOffset)
		case t.Kind == SourceTagged && (field.At < 0 || field.At >= WordSize || tags[field.At]):
			c.Errorf(t.Pos, "'%s' needs a tag of its own, from 0 to 7", field.Name)
		case t.Kind == SourceTagged && c.types[field.Type] != nil && c.types[field.Type].Kind == SourceTagged:
			c.Errorf(t.Pos, "'%s' cannot be tagged twice", field.Name)
		case t.Kind == SourceTagged:
			tags[field.At] = true
		}
	}
}

// sizeOf reports a name that is no type of a value.
func (c *viewChecker) sizeOf(name string, use Pos) int {
	if c.sizes == nil {
		c.sizes = SourceSizes(c.m.SourceTypes)
	}
	size, known := c.sizes[name]
	if !known && c.types[name] != nil {
		c.Errorf(use, "'%s' is a record; a pointer to it is '%[1]s*'", name)
	} else if !known {
		c.Errorf(use, "unknown source type '%s'%s", name, spelling.DidYouMean(name, slices.Values(slices.Sorted(maps.Keys(c.sizes)))))
	}
	return size
}

// validScopes reports whether each scope comes after the one around it, and all that are named exist.
func (p *Proc) validScopes() bool {
	for i, parent := range p.Scopes {
		if parent < 0 || int(parent) > i {
			return false
		}
	}
	isScope := func(id ScopeID) bool { return id == 0 || within(id-1, p.Scopes) }
	return !slices.ContainsFunc(p.Stmts, func(s Stmt) bool { return !isScope(s.Scope) }) &&
		!slices.ContainsFunc(p.Locals, func(l Local) bool { return !isScope(l.View().Scope) })
}
