package gas

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/code"
)

// Entries describes a target's raw entries.
type Entries struct {
	Arch  *object.Arch
	Depth int32                 // of the C stack, at the first instruction
	Saved object.SavedRegisters // by one that runs Cmm code
}

// savedMacro stands for the directives that nearly every procedure would repeat.
const savedMacro = "cfi_entry_saved"

// AppendMacro defines what the listings of procedures use.
func (e Entries) AppendMacro(text []byte) []byte {
	text = append(text, "\t.macro "+savedMacro+"\n"...)
	for _, directive := range e.saving(e.Saved) {
		text = append(text, "\t"+directive+"\n"...)
	}
	return append(text, "\t.endm\n"...)
}

func (e Entries) saving(saved object.SavedRegisters) (directives []string) {
	e.Arch.EachSaved(saved, func(register byte, offset int64) {
		directives = append(directives, fmt.Sprintf(".cfi_offset %d, %d", register, offset))
	})
	return directives
}

// CFrame lists the directives from which the assembler makes a procedure's [object.CFrame].
type CFrame struct {
	Entries     Entries
	Saved       object.SavedRegisters
	Personality string

	started bool
	state   object.CStack
}

func (f *CFrame) start(yield func(Line) bool) bool {
	if f == nil {
		return true
	}
	f.started, f.state = true, object.CStack{Depth: f.Entries.Depth}
	directives := []string{".cfi_startproc"}
	if f.Personality != "" {
		directives = append(directives, ".cfi_personality 0x1b, "+Quote(f.Personality)) // by its 32-bit distance
	}
	return yieldDirectives(yield, directives...)
}

// before yields the changes that hold from an item on.
func (f *CFrame) before(item *code.Item, yield func(Line) bool) bool {
	if f == nil || !f.started || item.Kind == code.ItemLabel {
		return true
	}
	var directives []string
	from, to := f.state, item.CStack
	f.state = to
	if from.Depth != to.Depth {
		directives = append(directives, fmt.Sprintf(".cfi_def_cfa_offset %d", to.Depth))
	}
	switch {
	case from.Saved == to.Saved:
	case !to.Saved:
		f.Entries.Arch.EachSaved(f.Saved, func(register byte, _ int64) {
			directives = append(directives, fmt.Sprintf(".cfi_same_value %d", register))
		})
	case f.Saved == f.Entries.Saved:
		directives = append(directives, savedMacro)
	default:
		directives = append(directives, f.Entries.saving(f.Saved)...)
	}
	return yieldDirectives(yield, directives...)
}

func yieldDirectives(yield func(Line) bool, directives ...string) bool {
	for _, directive := range directives {
		if !yield(Line{Kind: Directive, Text: []byte(directive)}) {
			return false
		}
	}
	return true
}
