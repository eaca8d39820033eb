package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
)

// plainIR returns the IR of a C file as a simple front end would emit it: with variables in registers,
// and nothing optimised. Lifetime markers are off because with them clang leaves each scope through a
// switch, which other front ends do not.
func plainIR(source string, flags []string) ([]byte, error) {
	args := []string{
		"-O2", "-w", "-ffp-contract=off", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers",
		"-c", "-emit-llvm", source, "-o", "-",
	}
	bitcode, err := filter(nil, "clang", append(args, flags...)...)
	if err != nil {
		return nil, err
	}
	return filter(bitcode, "opt", "-passes=sroa,lower-expect", "-S")
}

func filter(input []byte, tool string, args ...string) ([]byte, error) {
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tool, err)
	}
	return output, nil
}
