package differ

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
)

// isProfiled chooses a quarter of the programs.
func isProfiled(source string) bool { return crc32.ChecksumIEEE([]byte(source))%4 == 0 }

// profiledOutcomes runs a program to count on this machine, and then optimises it for the target by those counts.
// For half the programs the counts are made wrong first, so that code which runs is taken for cold, and the reverse.
func profiledOutcomes(m *ir.Module, source, target string, limit time.Duration) []outcome {
	failed := func(err error) []outcome { return []outcome{{Flags: "profile", Err: err.Error()}} }
	dir, err := os.MkdirTemp("", "differ")
	if err != nil {
		return failed(err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "counts")
	generate := Way{"-O2 --profile-generate counts", &cmmc.Options{Verify: true, ProfileGenerate: file}}
	use := Way{"-O2 --cpu baseline --profile-use counts", &cmmc.Options{Target: target, Verify: true, CPU: cmmc.BaselineCPU, ProfileUse: file}}
	counted := generate.outcome(m, runtime.GOARCH, limit)
	if random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(source))), 1)); counted.Err == "" && random.IntN(2) == 0 {
		use.Flags += ", with the counts scrambled"
		if err := scramble(file, random); err != nil {
			return failed(err)
		}
	}
	return []outcome{counted, use.outcome(m, target, limit)}
}

// scramble changes the counts that are not 0 in a profile of one record. They are the words after its description
// that are too small to be the keys of pairs.
func scramble(file string, random *rand.Rand) error {
	const lengthAt, headerBytes = 24, 32
	record, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	words := binary.LittleEndian
	body := record[(headerBytes+words.Uint64(record[lengthAt:])+7)&^7:]
	for word := range slices.Chunk(body, ir.WordSize) {
		if n := words.Uint64(word); n != 0 && n <= math.MaxUint32 {
			words.PutUint64(word, [...]uint64{0, n, 1000 * n, random.Uint64() >> random.IntN(64)}[random.IntN(4)])
		}
	}
	return os.WriteFile(file, record, 0o600)
}
