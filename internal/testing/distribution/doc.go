// Package distribution holds the tests that build cmmc again, as its users get it: installed, released,
// and imported by the tutorial. They run only in CI.
package distribution
