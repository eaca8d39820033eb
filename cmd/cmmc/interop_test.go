//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestLibraryServesManyThreads(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		gcc, dir := testenv.CrossTool(t, target, "gcc"), t.TempDir()
		object := compileAlone(t, target, nil, "-c", "--header", dir+"/library.h", "testdata/interop/library.cmm")
		wantSilence(t, exec.Command(testenv.Tool(t, "clang"), "-fsyntax-only", "-Wall",
			"-xc++", "-include", dir+"/library.h", os.DevNull))
		wantSilence(t, exec.Command(gcc, "-shared", object, "-o", dir+"/library.so"))
		wantSilence(t, exec.Command(gcc, "-O2", "-Wall", "-Wextra", "-pthread", "-I", dir,
			"testdata/interop/threads.c", dir+"/library.so", "-o", dir+"/program"))
		wantOutput(t, testenv.Command(t, target, dir+"/program"), "0 wrong, 64 stacks kept\n")
	})
}

// A haskell builds programs from Haskell and from Cmm that cmmc compiles.
type haskell struct {
	*testing.T
	ghc, include string
}

func findGHC(t *testing.T) haskell {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("GHC's runtime is supported on amd64")
	}
	ghc := testenv.Tool(t, "ghc")
	include := testenv.Output(t, exec.Command(ghc+"-pkg", "field", "rts", "include-dirs", "--simple-output"))
	return haskell{t, ghc, strings.TrimSpace(include)}
}

func (h haskell) compile(args ...string) string {
	return compileAlone(h.T, "amd64", nil, append(args, "-c", "--verify", "--runtime", "ghc", "-I", h.include)...)
}

func (h haskell) link(args ...string) string {
	dir := h.TempDir()
	wantSilence(h.T, exec.Command(h.ghc, append(args, "-v0", "-rtsopts", "-outputdir", dir, "-o", dir+"/program")...))
	return dir + "/program"
}

// GHC's debugging runtime checks the heap and every frame at each collection.
func TestHaskellExample(t *testing.T) {
	h, want := findGHC(t), testenv.ReadFile(t, "examples/haskell/Main.out")
	for _, level := range testenv.MoreInCI([]string{"-O2"}, []string{"-O0", "-O2"}) {
		program := h.link("-debug", "-threaded", "-iexamples/haskell/src", "examples/haskell/Main.hs",
			h.compile(level, "examples/haskell/List.cmm"))
		wantOutput(t, exec.Command(program, "+RTS", "-N2", "-A256k"), want)
		wantOutput(t, exec.Command(program, "+RTS", "-DS", "-A8m"), want)
	}
}

// The package's Setup.hs must have cmmc compile the Cmm, which GHC would otherwise do without a word.
func TestCabalPackage(t *testing.T) {
	if !*full {
		t.Skip("Cabal is slow, so this is left to -full")
	}
	h, dir := findGHC(t), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("examples/haskell")); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, dir, "List.cmm", testenv.ReadFile(t, dir+"/List.cmm")+"#ifndef __CMMC__\n#error not cmmc\n#endif\n")
	for _, step := range [][]string{{"configure", "-O0", "--with-cmmc", self}, {"build"}} {
		setup := exec.Command(h.ghc, "-e", fmt.Sprintf(":main %s -v0", strings.Join(step, " ")), "Setup.hs")
		setup.Dir, setup.Env = dir, append(os.Environ(), asCommand+"=1")
		wantSilence(t, setup)
	}
	wantOutput(t, exec.Command(dir+"/dist/build/list/list"), testenv.ReadFile(t, "examples/haskell/Main.out"))
}

// These are the programs that keep to the dialect of GHC, in one version or another.
const ghcPrograms = `c-calls call-many-args continuation-frames control-flow coroutines data-sections
	deep-recursion delegates expr-syntax float-arith float-compare indirect-calls info-tables int-constants
	int-conversions int-folding int-narrow int-word large-frame low-level-registers narrow-exchange-convert
	parallel-moves preprocessor prim-bits prim-memory prim-words push-reserve register-pressure
	stack-cutting switch-forms tail-calls thread-state`

// Linking is slow, so one Haskell program holds them all, each with only its main left visible.
func TestProgramsUnderGHC(t *testing.T) {
	h, names := findGHC(t), strings.Fields(ghcPrograms)
	var objects, mains []string
	source := "{-# LANGUAGE GHCForeignImportPrim, MagicHash, UnboxedTuples, UnliftedFFITypes #-}\n" +
		"import GHC.Exts\nimport GHC.IO\nimport System.Environment\n"
	for i, name := range names {
		object, entry := h.compile("testdata/run/"+name+".cmm"), fmt.Sprint("main", i)
		wantSilence(t, exec.Command(testenv.Tool(t, "objcopy"), "--redefine-sym", "main="+entry, "-G", entry, object))
		source += fmt.Sprintf("foreign import prim %q %[1]s :: State# RealWorld -> (# State# RealWorld, Int# #)\n", entry)
		objects, mains = append(objects, object), append(mains, "run "+entry)
	}
	source += "run f = IO (\\s -> case f s of (# s, n #) -> (# s, I# n #))\n" +
		"main = do { [i] <- getArgs; 0 <- [" + strings.Join(mains, ", ") + "] !! read i; return () }\n"
	program := h.link(append(objects, testenv.WriteFile(t, t.TempDir(), "Main.hs", source))...)
	for i, name := range names {
		// These programs have no stack checks.
		wantOutput(t, exec.Command(program, fmt.Sprint(i), "+RTS", "-ki256m", "-kc256m", "-K1g", "-V0"),
			testenv.ReadFile(t, "testdata/run/"+name+".out"))
	}
}
