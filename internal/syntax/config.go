package syntax

import (
	"io/fs"
	"strings"
)

// Config is what a C compiler's flags would say. The zero value is ready for use.
type Config struct {
	IncludeDirs []string
	Defines     []string // NAME or NAME=VALUE
	Predefined  []string // the macros that name the target, each of which is 1
	GHC         bool     // the program is for GHC's runtime
	Headers     fs.FS    // more built-in headers, beside Cmm.h
	// InLibrary reports whether a C library defines a name. If it does, a C call of that name goes
	// there, and not through a local that has the same name. Nil presumes that one does.
	InLibrary func(name string) bool
}

func (c *Config) commandLine() string {
	var text strings.Builder
	for _, define := range c.Defines {
		macroName, value, hasValue := strings.Cut(define, "=")
		if !hasValue {
			value = "1"
		}
		// The empty line is for a value that ends in a backslash.
		text.WriteString(strings.ReplaceAll("#define "+macroName+" "+value, "\n", " ") + "\n\n")
	}
	return text.String()
}

func (c *Config) predefined() string {
	text := "#define SIZEOF_StgHeader 8\n#define SIZEOF_StgInfoTable 16\n"
	flags := strings.Join(append([]string{"__CMMC__", "__LP64__"}, c.Predefined...), " ")
	if c.GHC {
		flags += " __ASSEMBLER__ __GLASGOW_HASKELL_TH__ __IO_MANAGER_MIO__"
	}
	return text + "#define " + strings.ReplaceAll(flags, " ", " 1\n#define ") + " 1\n"
}
