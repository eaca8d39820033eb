// Package static tests the library as a program without the C library has it.
package static
