// Package library holds the tests of the root package that load native code and call it from Go.
package library
