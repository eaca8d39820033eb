// Package environment hides from golang-asm the variables that would make it end the process as it
// initialises: it knows only the values of Go 1.15, so GOARM=7,softfloat is fatal.
//
// Go initialises ready packages in the order of their import paths. This one imports only syscall,
// and its path sorts before golang-asm's, so it runs first.
package environment

import "syscall"

var hidden [][2]string

func init() {
	for _, name := range [...]string{"GOARM", "GOMIPS", "GOMIPS64", "GOPPC64", "GOWASM"} {
		if value, ok := syscall.Getenv(name); ok && syscall.Unsetenv(name) == nil {
			hidden = append(hidden, [2]string{name, value})
		}
	}
}

// Restore puts the variables back.
func Restore() {
	for _, variable := range hidden {
		_ = syscall.Setenv(variable[0], variable[1]) // it came from the environment, so it is valid
	}
}
