package syntax_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var foldersOfC = []string{"bench/real", "bench/loops", "internal/csource"}

// Files in testdata are left out, since their layout is often what they test.
func TestTheProjectsOwnCmmIsFormatted(t *testing.T) {
	testenv.AnyHost(t)
	for _, dir := range []string{"bench", "examples", "internal", "rts"} {
		testenv.Check(t, filepath.WalkDir("../../"+dir, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "testdata" || slices.Contains(foldersOfC, strings.TrimPrefix(filepath.ToSlash(path), "../../")) {
				return fs.SkipDir
			}
			if extension := filepath.Ext(path); extension == ".cmm" || extension == ".h" {
				if text := strings.ReplaceAll(testenv.ReadFile(t, path), "\r\n", "\n"); format(t, text) != text {
					t.Errorf("run: cmmc fmt -w %s", strings.TrimPrefix(path, "../../"))
				}
			}
			return err
		}))
	}
}
