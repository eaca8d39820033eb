//go:build linux

package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var (
	code        = regexp.MustCompile("(?ms)^```.*?^```$")
	link        = regexp.MustCompile(`\]\(([^\s()#:]*)(?:#([^\s()]+))?\)`) // a colon would make it external
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func readProse(t *testing.T, path string) string {
	t.Helper()
	return code.ReplaceAllString(readPage(t, path), "")
}

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksResolve(t *testing.T) {
	testenv.AnyHost(t)
	for _, page := range testenv.Glob(t, "../*.md", "../*/*.md", "../*/*/*.md") {
		for _, match := range link.FindAllStringSubmatch(readProse(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !hasAnchor(readProse(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme := readPage(t, "../README.md")
	for _, page := range testenv.Glob(t, "*.md") {
		if !strings.Contains(readme, "](docs/"+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}
