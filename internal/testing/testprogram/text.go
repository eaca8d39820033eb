package testprogram

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/driver"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/rts"
)

// ParseUnchecked returns the module of a text, before its types are checked.
func ParseUnchecked(name, text string) (*ir.Module, error) {
	parsed, err := syntax.Parse([]syntax.File{{Name: name, Text: text}},
		syntax.Config{Headers: rts.Headers(), Predefined: driver.Host().Platform.Macros()})
	if err != nil {
		return nil, err
	}
	return parsed.Module, nil
}

// Parse returns the checked module of a text that must be right.
func Parse(t testing.TB, name, text string) *ir.Module {
	t.Helper()
	m, err := ParseUnchecked(name, text)
	testenv.Check(t, err)
	testenv.Check(t, ir.Check(m))
	return m
}

// Reprint parses the text of m, and shows that checking and printing again change nothing.
func Reprint(t testing.TB, m *ir.Module) *ir.Module {
	t.Helper()
	text := m.String()
	if err := ir.Check(m); err != nil || m.String() != text {
		t.Fatalf("checking again changed the module: %v", err)
	}
	again := Parse(t, "printed.cmm", text)
	if diff := cmp.Diff(text, again.String()); diff != "" {
		t.Errorf("the text changed when parsed and printed:\n%s", diff)
	}
	return again
}
