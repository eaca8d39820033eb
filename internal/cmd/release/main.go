// Command release builds cmmc for each host, with checksums. From the top of the repository:
//
//	go run ./internal/cmd/release VERSION DIR
//
// The same source and the same Go toolchain give the same bytes on any machine.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/mod/semver"
)

func main() {
	if err := release(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(args []string) error {
	if len(args) != 2 || !semver.IsValid(args[0]) {
		return errors.New("want a version, such as v0.1.0, and a directory")
	}
	version, dir := args[0], args[1]
	var sums []byte
	for _, arch := range []string{"amd64", "arm64"} {
		name := fmt.Sprintf("cmmc-%s-linux-%s", version, arch)
		path := filepath.Join(dir, name)
		// The symbol table stays, since gdb finds loaded code through it.
		build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-w -X main.release="+version,
			"-o", path, "github.com/cmmc/cmmc/cmd/cmmc")
		build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0",
			"CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off")
		build.Stderr = os.Stderr
		if err := build.Run(); err != nil {
			return fmt.Errorf("building for %s: %w", arch, err)
		}
		binary, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(binary), name)
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o666)
}
