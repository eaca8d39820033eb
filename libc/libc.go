// Package libc lets the code that cmmc loads call C, in a program that is built without cgo:
//
//	import _ "github.com/cmmc/cmmc/libc"
//
// On Linux the program then needs glibc to start. With cgo, and on other systems, the import changes nothing.
package libc

import _ "github.com/cmmc/cmmc/internal/hostc/link" // its init function does the work
