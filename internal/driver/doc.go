// Package driver does the jobs of package cmmc. It takes a module through the compiler, adds the parts
// of the runtime that it needs, decides what each name binds to, and links or loads the result.
package driver
