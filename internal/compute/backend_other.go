//go:build !amd64 || purego

package compute

// backends lists what this processor can run, fastest first.
func backends() []backend { return []backend{portable} }
