package testenv

import (
	"slices"
	"testing"
)

// Toolchain is a way to build and run what `cmmc compile --emit` writes.
type Toolchain struct {
	Name, Language     string
	Compiler, Emulator []string
	Levels             []string // of cmmc's optimiser, which the conformance programs try
	HasThreads         bool
	IsSlow             bool // at running programs, so that only the fullest tests give it long ones
	IsWindows          bool
	Epilogue           string // C that goes at the end of the file
}

func strict(command ...string) []string {
	return append(command, "-std=c11", "-Wall", "-Wextra", "-Werror")
}

// Toolchains lists them, with the quickest first.
var Toolchains = []Toolchain{
	{Name: "tcc", Language: "c", Compiler: []string{"tcc"}, Levels: []string{"-O0", "-O2"}},
	{Name: "gcc", Language: "c", Compiler: strict("gcc", "-O2"), Levels: []string{"-O2"}, HasThreads: true},
	{Name: "clang", Language: "c", Compiler: strict("clang-19", "-O2"), Levels: []string{"-O2"}, HasThreads: true},
	{Name: "llvm", Language: "llvm", Compiler: []string{"clang-19", "-O2", "-Werror"}, Levels: []string{"-O2"}, HasThreads: true},
	{
		Name: "ubsan", Language: "c", Compiler: strict("gcc", "-fsanitize=undefined", "-fno-sanitize-recover"),
		Levels: []string{"-O2"}, HasThreads: true, IsSlow: true,
	},
	{
		Name: "riscv64", Language: "c", Compiler: strict("riscv64-linux-gnu-gcc", "-O1", "-static"),
		Emulator: []string{"qemu-riscv64"}, Levels: []string{"-O2"}, HasThreads: true, IsSlow: true,
	},
	{
		Name: "mingw", Language: "c", Compiler: strict("x86_64-w64-mingw32-gcc", "-O1"),
		Emulator: []string{"wine"}, Levels: []string{"-O2"}, IsWindows: true, Epilogue: wordPrintf,
	},
}

// wordPrintf lets the test programs print a word with %ld, although a long has 32 bits on Windows.
const wordPrintf = `
#include <stdarg.h>
int __mingw_vprintf(const char *, va_list);
int word_printf(const char *, ...) __asm__("printf");
int word_printf(const char *format, ...) {
  char wide[1024], *to = wide;
  for (int converts = 0; *format; format++) {
    *to++ = *format;
    if (converts && *format == 'l' && format[-1] != 'l' && strchr("diux", format[1])) *to++ = 'l';
    converts = converts ? strchr("0123456789.*+-# l", *format) != 0 : *format == '%';
  }
  *to = 0;
  va_list rest;
  va_start(rest, format);
  int count = __mingw_vprintf(wide, rest);
  va_end(rest);
  return count;
}
`

// Require ends a test unless the toolchain is there.
func (c Toolchain) Require(t testing.TB) {
	t.Helper()
	for _, tool := range slices.Concat(c.Compiler[:1], c.Emulator) {
		Tool(t, tool)
	}
}

// Extension is that of the files which the compiler takes.
func (c Toolchain) Extension() string {
	if c.Language == "llvm" {
		return ".ll"
	}
	return ".c"
}

// Commands returns the one that builds a program, and the one that runs it.
func (c Toolchain) Commands(source, program string) (build, run []string) {
	return slices.Concat(c.Compiler, []string{source, "-o", program, "-lm"}), append(slices.Clip(c.Emulator), program)
}
