package kernel_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/nplab/nplab/kernel"
)

// Register, in a Python environment, a program that passes its last argument to [kernel.Serve].
func ExampleInstall() {
	environment, err := os.MkdirTemp("", "environment")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(environment) }()

	folder, err := kernel.Install(environment, "nplab", "kernel", "run")
	fmt.Println(filepath.ToSlash(folder[len(environment):]), err)
	// Output: /share/jupyter/kernels/nplab <nil>
}
