package driver

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cmmc/cmmc/internal/object/elf"
)

// The threaded runtime takes ten times as long to compile as a small program, so it is kept on disk. Any
// failure to read or write there only costs that time. Object files have checksums, so a partial one does no harm.

const (
	cachedPattern = "runtime-*.o"
	cacheLifetime = 7 * 24 * time.Hour
)

// cached returns what compile makes of a text that includes the runtime, with these options.
func (o *Options) cached(dir, text string, compile func() (runtimePart, error)) (runtimePart, error) {
	if dir == "" || compilerIdentity == "" {
		return compile()
	}
	path := filepath.Join(dir, o.cachedName(text))
	if part, err := readCached(path); err == nil {
		return part, nil
	}
	part, err := compile()
	if err == nil {
		writeCached(path, part)
	}
	return part, err
}

// compilerIdentity describes the running program's file, or is empty. It is taken at the start, since an upgrade
// may put another compiler at the same path.
var compilerIdentity = describeProgram()

func describeProgram() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	file, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintln(path, file.Size(), file.ModTime().UnixNano())
}

// cachedName depends on all that the code does.
func (o *Options) cachedName(text string) string {
	key := sha256.Sum256(fmt.Appendln(nil, compilerIdentity, o.Target, o.CPU.features(), o.Debug, o.Verify, o.Profile != "", text))
	return "runtime-" + hex.EncodeToString(key[:16]) + ".o"
}

func readCached(path string) (runtimePart, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return runtimePart{}, err
	}
	compiled, err := readObject(file)
	if err != nil {
		return runtimePart{}, err
	}
	var described manifest
	err = described.merge(compiled.Notes)
	compiled.Notes = nil
	return runtimePart{compiled, withOptionalArguments(described.Procs)}, err
}

// writeCached also removes old files, which are mostly those of other versions.
func writeCached(path string, part runtimePart) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		isOurs, _ := filepath.Match(cachedPattern, entry.Name())
		if file, err := entry.Info(); isOurs && err == nil && time.Since(file.ModTime()) > cacheLifetime {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	noted := *part.object
	noted.Notes = (&manifest{Procs: part.procs}).encode()
	_ = os.MkdirAll(dir, 0o700)
	_ = os.WriteFile(path, elf.Relocatable(&noted), 0o600)
}
