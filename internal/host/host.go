// Package host describes the running program and its machine.
package host

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/nplab/nplab/internal/compute"
)

const module = "github.com/nplab/nplab"

// Version returns nplab's module version, which names the commit when it was
// built in a git checkout.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}

// Hardware is what a result was computed on.
type Hardware struct {
	Processor string `json:"processor"`
	Kernels   string `json:"kernels"`
	Threads   int    `json:"threads"`
	System    string `json:"system"`
	Go        string `json:"go"`
}

// Describe returns this machine.
func Describe() Hardware {
	return Hardware{
		Processor: cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOARCH),
		Kernels:   compute.Backend(),
		Threads:   runtime.GOMAXPROCS(0),
		System:    runtime.GOOS + "/" + runtime.GOARCH,
		Go:        runtime.Version(),
	}
}
