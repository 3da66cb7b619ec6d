// Package bench holds the comparisons with PyTorch and scikit-learn that `make bench`
// runs, and benchmarks of unusual shapes. docs/performance.md has their figures.
package bench
