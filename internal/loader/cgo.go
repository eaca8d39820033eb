//go:build linux && (amd64 || arm64) && cgo

package loader

import _ "github.com/cmmc/cmmc/internal/hostc/link" // a program with cgo has the C library anyway
