//go:build linux

package distribution_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// TestTutorial follows docs/tutorial.md in an empty directory. It saves each block that starts with
// a comment naming a file, and runs each command after a "$ ". Where output is shown, it must match.
func TestTutorial(t *testing.T) {
	testenv.Rebuilds(t)
	testenv.Tool(t, "qemu-aarch64")
	testenv.Sysroot(t, "arm64")
	dir := t.TempDir()
	env := append(isolatedGo(t.TempDir()), "GOPROXY="+serveModule(t, copyModule(t))+","+serveDependencies(t), "GONOPROXY=none")
	fileName := regexp.MustCompile(`^// (\w+\.\w+)\n`)
	page := strings.ReplaceAll(testenv.ReadFile(t, root+"/docs/tutorial.md"), "\r\n", "\n")
	commands := 0
	for _, block := range regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		if name := fileName.FindStringSubmatch(block[1]); name != nil {
			testenv.WriteFile(t, dir, name[1], block[1])
			continue
		}
		for _, step := range strings.Split("\n"+block[1], "\n$ ")[1:] {
			command, want, _ := strings.Cut(strings.TrimSpace(step), "\n")
			if strings.Contains(want, "error") {
				command = "! " + command
			}
			if got := run(t, dir, env, "sh", "-c", command); want != "" && got != want {
				t.Errorf("$ %s\n%s\nbut the tutorial shows\n%s", command, got, want)
			}
			commands++
		}
	}
	testenv.Equal(t, commands, strings.Count(page, "\n$ "))
	testenv.Equal(t, run(t, dir, nil, "gofmt", "-l", "."), "")
}
