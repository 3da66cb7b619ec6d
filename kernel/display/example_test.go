package display_test

import (
	"fmt"

	"github.com/nplab/nplab/kernel/display"
)

type fraction struct{ above, below int }

func (f fraction) Latex() string { return fmt.Sprintf(`$\frac{%d}{%d}$`, f.above, f.below) }

// A type of your own is shown richly once it has one of the display methods.
func ExampleAuto() {
	forms := display.Auto(fraction{1, 2}).Data
	fmt.Println(forms[display.MIMETypeLatex], forms[display.MIMETypeText])
	// Output: $\frac{1}{2}$ {1 2}
}
