package library_test

import (
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

func parse(t testing.TB, text string) *cmm.Module {
	t.Helper()
	m, err := cmmc.Parse(nil, cmmc.Source{Name: "test.cmm", Text: "#include \"Cmm.h\"\n#line 1\n" + text})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func load(t testing.TB, options *cmmc.Options, text string) *cmmc.Module {
	t.Helper()
	m, err := cmmc.Load(parse(t, text), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func lookup[F any](t testing.TB, m *cmmc.Module, name string) F {
	t.Helper()
	f, err := cmmc.Lookup[F](m, name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func lookupError[F any](m *cmmc.Module, name string) error {
	_, err := cmmc.Lookup[F](m, name)
	return err
}

const tiers = `
section "data" { base: W_ 100; }
score(W_ n, D_ unused) replaceable { return (n); }
twice(W_ n) { (W_ a) = call score(n, 0); (W_ b) = call score(n, 0); return (a + b); }
wait_for_change() { again: (W_ n) = call score(1, 0); if (n == 1) { goto again; } return (n); }
fixed(W_ n) { return (n); }
`
