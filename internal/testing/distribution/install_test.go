//go:build linux

package distribution_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const (
	root        = "../../.."
	modulePath  = "github.com/cmmc/cmmc"
	testVersion = "v0.0.1"
	userProgram = `package main

import "github.com/cmmc/cmmc"

func main() {
	program, _ := cmmc.Parse(nil, cmmc.Source{Text: "add(bits64 a, bits64 b) { return (a + b); }"})
	module, _ := cmmc.Load(program, nil)
	add, _ := cmmc.Lookup[func(a, b int) int](module, "add")
	println(add(2, 3))
}
`
)

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return strings.TrimSpace(testenv.Output(t, cmd))
}

// copyModule returns a directory with the files that a release of this tree would have.
func copyModule(t *testing.T) string {
	dir := t.TempDir()
	files, err := zip.CheckDir(root)
	testenv.Check(t, err)
	for _, path := range files.Valid {
		if filepath.Base(path) == ".git" { // in a linked work tree, this file leads git to the real repository
			continue
		}
		testenv.WriteFile(t, dir, strings.TrimPrefix(path, root), testenv.ReadFile(t, path))
	}
	return dir
}

// serveDependencies returns the module cache as a proxy, so that a test needs no network.
func serveDependencies(t *testing.T) string {
	run(t, root, nil, "go", "mod", "download")
	return "file://" + run(t, root, nil, "go", "env", "GOMODCACHE") + "/cache/download"
}

// serveModule returns a proxy that has the module in dir.
func serveModule(t *testing.T, dir string) string {
	proxy := t.TempDir()
	versions := filepath.Join(proxy, modulePath, "@v")
	var archive strings.Builder
	testenv.Check(t, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: testVersion}, dir))
	testenv.WriteFile(t, versions, testVersion+".zip", archive.String())
	testenv.WriteFile(t, versions, testVersion+".mod", testenv.ReadFile(t, dir+"/go.mod"))
	testenv.WriteFile(t, versions, testVersion+".info", `{"Version":"`+testVersion+`"}`)
	testenv.WriteFile(t, versions, "list", testVersion+"\n")
	return "file://" + proxy
}

// isolatedGo is the environment of a go command that keeps its modules and programs in dir.
func isolatedGo(dir string) []string {
	return []string{"GOBIN=" + dir, "GOMODCACHE=" + filepath.Join(dir, "cache"), "GOSUMDB=off",
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0"}
}

// TestInstall uses this tree as the go command would a published one: through git, and as a zip.
func TestInstall(t *testing.T) {
	testenv.Rebuilds(t)
	git, scratch := testenv.Tool(t, "git"), t.TempDir()
	dependencies, repository := serveDependencies(t), copyModule(t)
	proxy := serveModule(t, repository)

	testenv.WriteFile(t, scratch, "gitconfig", "[user]\nname = test\nemail = test@example.com\n"+
		"[url \"file://"+repository+"\"]\ninsteadOf = https://"+modulePath+"\n")
	gitEnv := "GIT_CONFIG_GLOBAL=" + filepath.Join(scratch, "gitconfig")
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"commit", "-qm", "Test"}, {"tag", testVersion}} {
		run(t, repository, []string{gitEnv}, git, args...)
	}

	for source, env := range map[string][]string{
		"git": {"GOPROXY=" + dependencies, "GONOPROXY=" + modulePath, gitEnv},
		"zip": {"GOPROXY=" + proxy + "," + dependencies, "GONOPROXY=none"},
	} {
		t.Run(source, func(t *testing.T) {
			dir := t.TempDir()
			env = append(env, isolatedGo(dir)...)
			run(t, dir, env, "go", "install", modulePath+"/cmd/cmmc@"+testVersion)
			command := filepath.Join(dir, "cmmc")
			testenv.Equal(t, run(t, root, nil, command, "--version"), "cmmc version "+testVersion)
			testenv.Equal(t, run(t, root, nil, command, "run", "examples/threads.cmm")+"\n", testenv.ReadFile(t, root+"/examples/threads.out"))

			user := filepath.Join(dir, "user")
			testenv.WriteFile(t, user, "main.go", userProgram)
			run(t, user, env, "go", "mod", "init", "example.com/user")
			run(t, user, env, "go", "get", modulePath+"@"+testVersion)
			testenv.Equal(t, run(t, user, env, "go", "run", "."), "5")
		})
	}
}

// TestWithRaceDetector also shows that the library works beside cgo, which the detector needs.
func TestWithRaceDetector(t *testing.T) {
	testenv.Rebuilds(t)
	testenv.Tool(t, "gcc")
	run(t, root, []string{"CGO_ENABLED=1"}, "go", "test", "-vet=off", "-race", "-short", "-skip", "MemoryFlat", ".", "./internal/testing/library")
}
