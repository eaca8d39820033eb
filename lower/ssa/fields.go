package ssa

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/lower/abi"
)

// A Frame and a CallSite are written as their fields that are not zero, as in {Poll FrameEnd=8}.
// Reflection finds them, so that a new field is printed and parsed with no change here.

// record is a struct whose fields are written that way.
type record interface{ isRecord() }

func (*Frame) isRecord()    {}
func (*CallSite) isRecord() {}

// formatFields returns the fields in braces, after a space, or nothing if all are zero.
func (f *Func) formatFields(r record) string {
	var words []string
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		if value.IsZero() {
			continue
		}
		switch x := value.Interface().(type) {
		case []abi.Port: // describeCall writes these
		case bool:
			words = append(words, field.Name)
		case ID:
			words = append(words, field.Name+"="+f.Name(x))
		case []Area:
			for _, area := range x {
				words = append(words, fmt.Sprintf("%s=%d:%d", field.Name, area.Low, area.High))
			}
		default:
			words = append(words, fmt.Sprintf("%s=%d", field.Name, x))
		}
	}
	if len(words) == 0 {
		return ""
	}
	return " {" + strings.Join(words, " ") + "}"
}

// fields reads what formatFields writes.
func (p *parser) fields(r record) {
	if !p.accept("{") {
		return
	}
	for !p.accept("}") {
		name, text, _ := strings.Cut(p.next(), "=")
		field := reflect.ValueOf(r).Elem().FieldByName(name)
		if !field.IsValid() {
			p.fail("there is no field %q", name)
		}
		switch x := field.Addr().Interface().(type) {
		case *bool:
			*x = true
		case *ID:
			*x = p.operand(text)
		case *[]Area:
			low, high, _ := strings.Cut(text, ":")
			*x = append(*x, Area{int32(p.number(low)), int32(p.number(high))})
		default:
			p.setNumber(field, text)
		}
	}
}

func (p *parser) setNumber(field reflect.Value, text string) {
	switch {
	case field.CanInt():
		field.SetInt(p.number(text))
	case field.CanUint():
		field.SetUint(uint64(p.number(text)))
	default:
		p.fail("%s cannot be a %s", strconv.Quote(text), field.Type())
	}
}
