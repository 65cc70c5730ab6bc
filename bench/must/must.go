// Package must ends a benchmark at its first error, since its figures would then mean nothing.
package must

import "log"

// Succeed exits if there is an error.
func Succeed(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Get returns the value, or exits if there is an error.
func Get[T any](value T, err error) T {
	Succeed(err)
	return value
}
