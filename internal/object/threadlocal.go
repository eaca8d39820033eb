package object

import "slices"

// Code finds thread-local data by the ELF ABI's TLS descriptors. That model serves in every kind of file, in one that
// dlopen loads too, and a C linker replaces it by a faster one where it can.

// Locator is a C function that returns the address of its one symbol in the running OS thread.
type Locator struct {
	Code    []byte
	Relocs  []Reloc
	Listing string // a format for the GNU assembler, which takes that symbol
}

// Snippet is the code of l.
func (l *Locator) Snippet() Snippet { return Snippet{l.Code, l.Relocs} }

// DefineLocator makes a symbol the [Locator] of a thread-local one.
func (o *Object) DefineLocator(locator, variable SymbolID) {
	defined := o.AddSnippet(o.Symbols[locator].Name, o.Platform.Arch.Locator.Snippet(), variable)
	o.Symbols[locator], o.Symbols = o.Symbols[defined], o.Symbols[:defined]
}

// HasThreadData reports whether o defines any, even of no size.
func (o *Object) HasThreadData() bool { return o.Sections[ThreadData].Align != 0 }

// UsesThreadData reports whether o defines or imports any.
func (o *Object) UsesThreadData() bool {
	return slices.ContainsFunc(o.Symbols, func(s Symbol) bool { return s.ThreadLocal })
}

// ThreadLocalError reports a use of a symbol that disagrees with its definition on whether it is thread-local.
type ThreadLocalError struct {
	Name          string
	IsThreadLocal bool
}

func (e *ThreadLocalError) Error() string {
	switch {
	case !e.IsThreadLocal:
		return e.Name + " is imported as thread-local, but is not defined so"
	case e.Name == "errno":
		return "errno is a thread-local variable; C's __errno_location() returns its address"
	}
	return e.Name + " is a thread-local variable; declare it by 'import tls " + e.Name + ";'"
}
