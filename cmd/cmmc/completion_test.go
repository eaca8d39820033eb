//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestCompletionInBash(t *testing.T) {
	testenv.AnyHost(t)
	const library = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(library); err != nil {
		testenv.Missing(t, library)
	}
	const pressTab = `cmmc() { ` + asCommand + `=1 "$0" "$@"; }
		. ` + library + `; . <(cmmc completion bash)
		COMP_WORDS=(cmmc "$@") COMP_CWORD=$# COMP_LINE="cmmc $*" COMP_POINT=${#COMP_LINE}
		__start_cmmc 2>/dev/null
		echo "${COMPREPLY[*]}"`
	for typed, want := range map[string]string{
		"ex": "explain", "compile --target a": "amd64 arm64", "run --cpu n": "native", "run --interp": "--interpret",
		"run examples/threads.": "examples/threads.cmm",
	} {
		args := append([]string{"-c", pressTab, self}, strings.Fields(typed)...)
		if got := testenv.Output(t, exec.CommandContext(t.Context(), testenv.Tool(t, "bash"), args...)); got != want+"\n" {
			t.Errorf("cmmc %s<TAB> offers %q, want %q", typed, got, want)
		}
	}
}
