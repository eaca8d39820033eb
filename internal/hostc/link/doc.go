// Package link gives package hostc the C library, on Linux. Importing it makes a program dynamic.
package link
