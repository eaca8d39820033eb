package object

import "testing"

// HideLibraries makes the search for arch's libraries miss their directories, for one test that is
// not parallel.
func HideLibraries(t *testing.T, arch Arch) {
	m := machines[arch]
	triple := m.triple
	m.triple = "none"
	t.Cleanup(func() { m.triple = triple })
}
