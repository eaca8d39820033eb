package driver

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var update = flag.Bool("update", false, "renew the objects in rts/compiled")

func TestCompiledStartIsCurrent(t *testing.T) {
	for _, target := range Targets() {
		start, err := (&Options{Target: target, Verify: true}).compileStart()
		testenv.Check(t, err)
		path, want := filepath.Join("../../rts", startFile(target)), elf.Relocatable(start)
		if *update {
			testenv.Check(t, os.WriteFile(path, want, 0o666))
		}
		if !bytes.Equal([]byte(testenv.ReadFile(t, path)), want) {
			t.Errorf("%s is not what the compiler now makes; run go test ./internal/driver -run %s -update", path, t.Name())
		}
	}
}
