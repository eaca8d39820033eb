// Package ir is the form in which the parser and the builder hand a program to the compiler and the
// interpreter. It also has the checker, the printer, and the one table of operations and of primitives.
//
// A procedure is a flat list of statements over mutable, typed locals. Statements, expressions, locals
// and labels are indices into slices of their [Proc]; symbols are indices into the [Module]. A module
// must pass [Check] before it is compiled. Package cmm gives users the names that a front end needs.
package ir
