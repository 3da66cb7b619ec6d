//go:build !(amd64 || arm64) || purego

package compute

// backends lists what this processor can run, fastest first.
func backends() []backend { return []backend{portable} }
