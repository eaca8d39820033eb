//go:build !amd64

package isa

func hasLZCNT() bool { return false }
