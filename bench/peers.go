package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// cCommand builds a program's C version. Cmm never fuses float operations, so C may not either.
func cCommand(compiler string, k kernel, program string) []string {
	return []string{compiler, "-O2", "-ffp-contract=off", k.file(".c"), "-lm", "-o", program}
}

// peerCommands returns the commands with which a peer builds a kernel as program, and the files
// that they read.
func peerCommands(peer string, k kernel, scratch, program string) (commands [][]string, inputs []string) {
	if peer != "ghc" {
		return [][]string{cCommand(peer, k, program)}, []string{k.file(".c")}
	}
	const driver = "ghc/Main.hs"
	object := filepath.Join(scratch, "ghc.o")
	return [][]string{
		{"ghc", "-v0", "-O2", "-c", k.file(".cmm"), "-o", object},
		{"objcopy", "--redefine-sym", "main=cmm_main", object},
		// GHC checks no stack in hand-written Cmm, so main starts on a large one.
		{"ghc", "-v0", "-outputdir", scratch, "-with-rtsopts=-ki256m -kc256m -K1g -V0", driver, object, "-lm", "-o", program},
	}, []string{k.file(".cmm"), driver}
}

// peerProgram builds a kernel with a peer, or finds it in the user's cache.
func (b *bench) peerProgram(peer string, k kernel) (string, error) {
	if peer == baselineName {
		program := b.temporary(k.name() + "." + peer)
		return program, execute(b.baseline, "compile", k.file(".cmm"), "-o", program)
	}
	version, _, err := measure.Run(command(peer, "--version"))
	if err != nil {
		return "", err
	}
	key := sha256.New()
	commands, inputs := peerCommands(peer, k, "", "")
	fmt.Fprintln(key, version, commands)
	for _, input := range inputs {
		text, err := os.ReadFile(input)
		if err != nil {
			return "", err
		}
		key.Write(text)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(cache, "cmmc-bench", fmt.Sprintf("%s-%s-%.8x", k.name(), peer, key.Sum(nil)))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.MkdirAll(filepath.Dir(program), 0o777); err != nil {
		return "", err
	}
	partial := fmt.Sprintf("%s.%d", program, os.Getpid())
	commands, _ = peerCommands(peer, k, b.scratch, partial)
	if _, err := timed(commands...)(); err != nil {
		return "", err
	}
	return program, os.Rename(partial, program)
}
