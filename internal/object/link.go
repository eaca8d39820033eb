package object

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// DuplicateError reports a symbol that two objects define. First and Second index the objects
// given to [Link].
type DuplicateError struct {
	Name          string
	First, Second int
}

func (e *DuplicateError) Error() string { return e.Name + " is defined twice" }

// UndefinedError reports the symbols that are used and that nothing defines.
type UndefinedError struct {
	Names []string
	// Known holds the names that the libraries do define, for suggesting a spelling.
	Known []string
	// Reason, if set, says why the libraries were not searched.
	Reason error
}

func (e *UndefinedError) Error() string {
	return "undefined: " + strings.Join(e.Names, ", ")
}

// Link joins objects, in order, into a new one, in which each use of a symbol that one of them
// defines refers to that definition. Other symbols stay undefined. The first object's symbols keep
// their numbers, and no object is changed.
func Link(objects ...*Object) (*Object, error) {
	if len(objects) == 0 {
		return nil, errors.New("nothing to link")
	}
	l := newLinker(objects)
	for i, o := range objects {
		if o.Platform != l.out.Platform {
			return nil, fmt.Errorf("cannot link %s code with %s code", o.Platform.Arch.Name, l.out.Platform.Arch.Name)
		}
		if err := l.add(i, o); err != nil {
			return nil, err
		}
	}
	return l.out, nil
}

type linker struct {
	out     *Object
	globals map[string]SymbolID
	origin  []int // for each symbol of out, the object that supplied it
}

func newLinker(objects []*Object) *linker {
	symbols, procs := 0, 0
	for _, o := range objects {
		symbols += len(o.Symbols)
		procs += len(o.Procs)
	}
	out := &Object{Platform: objects[0].Platform, Symbols: make([]Symbol, 1, symbols+1), Procs: make([]Proc, 0, procs)}
	for _, id := range AllSections {
		var bytes int64
		relocs := 0
		for _, o := range objects {
			bytes += int64(len(o.Sections[id].Bytes)) + o.Sections[id].Align
			relocs += len(o.Sections[id].Relocs)
		}
		out.Sections[id] = Section{Bytes: make([]byte, 0, bytes), Relocs: make([]Reloc, 0, relocs)}
	}
	return &linker{out: out, globals: make(map[string]SymbolID, symbols), origin: make([]int, 1, symbols+1)}
}

func (l *linker) add(index int, o *Object) error {
	var starts [NumSections]int64
	if s := &o.Sections[ThreadData]; o.HasThreadData() {
		starts[ThreadData] = l.out.Sections[ThreadData].Extend(s.Bytes, s.Len(), s.Align)
	}
	for _, id := range AllSections {
		s := &o.Sections[id]
		starts[id] = l.out.Sections[id].Extend(s.Bytes, s.Len(), s.Align)
	}
	ids := make([]SymbolID, len(o.Symbols))
	for i := 1; i < len(o.Symbols); i++ {
		s := o.Symbols[i]
		s.Offset += starts[s.Section]
		id, err := l.addSymbol(index, s)
		if err != nil {
			return err
		}
		ids[i] = id
	}
	for _, id := range AllSections {
		section := &l.out.Sections[id]
		for _, r := range o.Sections[id].Relocs {
			r.Offset += starts[id]
			r.Symbol = ids[r.Symbol]
			section.Relocs = append(section.Relocs, r)
		}
	}
	l.addProcs(o, ids)
	for _, frame := range o.CFrames {
		frame.Symbol, frame.Personality = ids[frame.Symbol], ids[frame.Personality]
		l.out.CFrames = append(l.out.CFrames, frame)
	}
	l.out.Debug = l.out.Debug || o.Debug
	l.out.SourceTypes = append(l.out.SourceTypes, o.SourceTypes...)
	l.out.Needs |= o.Needs
	l.out.ShadowStack = o.ShadowStack && (index == 0 || l.out.ShadowStack)
	l.out.Notes = append(l.out.Notes, o.Notes...)
	return nil
}

func (l *linker) addSymbol(index int, s Symbol) (SymbolID, error) {
	var id SymbolID
	if !s.Local {
		id = l.globals[s.Name]
	}
	if id == 0 {
		id = l.out.AddSymbol(s)
		if !s.Local {
			l.globals[s.Name] = id
		}
		l.origin = append(l.origin, index)
		return id, nil
	}
	switch old := &l.out.Symbols[id]; {
	case s.ThreadLocal != old.ThreadLocal:
		return 0, &ThreadLocalError{Name: s.Name, IsThreadLocal: s.Section == ThreadData || old.Section != Undefined && old.ThreadLocal}
	case s.Section == Undefined:
		old.Weak = old.Weak && s.Weak
	case old.Section == Undefined:
		*old, l.origin[id] = s, index
	default:
		return 0, &DuplicateError{Name: s.Name, First: l.origin[id], Second: index}
	}
	return id, nil
}

func (l *linker) addProcs(o *Object, ids []SymbolID) {
	firstFile := int32(len(l.out.Files))
	l.out.Files = append(l.out.Files, o.Files...)
	for _, p := range o.Procs {
		p.Symbol = ids[p.Symbol]
		if firstFile > 0 {
			p.Rows = slices.Clone(p.Rows)
			for i := range p.Rows {
				p.Rows[i].File += firstFile
			}
		}
		p.Inlined = slices.Clone(p.Inlined)
		for i := range p.Inlined {
			p.Inlined[i].Callee = ids[p.Inlined[i].Callee]
			p.Inlined[i].File += firstFile
		}
		l.out.Procs = append(l.out.Procs, p)
	}
}

// Lookup returns the symbol of that name that is not local, or 0.
func (o *Object) Lookup(name string) SymbolID {
	for i := 1; i < len(o.Symbols); i++ {
		if s := &o.Symbols[i]; s.Name == name && !s.Local {
			return SymbolID(i)
		}
	}
	return 0
}

// CallInLibrary makes o's C calls of the undefined names that chosen accepts go to a shared library.
// Other uses of those names stay as they are: only C is reached by the machine's call instruction.
func (o *Object) CallInLibrary(chosen func(name string) bool) {
	text, replaced := &o.Sections[Text], map[SymbolID]SymbolID{}
	for i := range text.Relocs {
		r := &text.Relocs[i]
		s := o.Symbols[r.Symbol]
		if s.Section != Undefined || s.Local || !o.Platform.Arch.IsCall(r, text.Bytes) || !chosen(s.Name) {
			continue
		}
		if replaced[r.Symbol] == 0 {
			replaced[r.Symbol] = o.AddSymbol(Symbol{Name: s.Name, Local: true})
		}
		r.Symbol = replaced[r.Symbol]
	}
}
