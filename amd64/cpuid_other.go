//go:build !amd64

package amd64

func hasLZCNT() bool { return false }
