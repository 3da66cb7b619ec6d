package display

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
)

type rich struct{}

func (rich) HTML() string          { return "html" }
func (rich) Latex() string         { return "latex" }
func (rich) SimpleRender() MIMEMap { return MIMEMap{MIMETypeLatex: "own", MIMETypeText: "plain"} }

func TestForms(t *testing.T) {
	drawing := filepath.Join(t.TempDir(), "a.svg")
	if err := os.WriteFile(drawing, []byte("<svg/>"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		got  Data
		want MIMEMap
	}{
		{Auto(rich{}), MIMEMap{MIMETypeHTML: "html", MIMETypeLatex: "own", MIMETypeText: "plain"}},
		{Auto((*mat.Dense)(nil)), MIMEMap{MIMETypeText: "<nil>"}},
		{Auto(mat.NewDense(2, 1, []float64{1, 2})), MIMEMap{MIMETypeText: "⎡1⎤\n⎣2⎦"}},
		{Math("$x$"), MIMEMap{MIMETypeLatex: "$$x$$", MIMETypeText: "$x$"}},
		{File(MIMETypeSVG, drawing), MIMEMap{MIMETypeSVG: "<svg/>", MIMETypeText: "<svg/>"}},
		{Any("", []byte("%PDF-")), MIMEMap{MIMETypePDF: []byte("%PDF-"), MIMETypeText: "5 bytes of application/pdf"}},
	} {
		if diff := cmp.Diff(c.want, c.got.Data); diff != "" {
			t.Errorf("case %d: %s", i, diff)
		}
	}
}

func TestPicturesBecomePNG(t *testing.T) {
	for _, picture := range []any{image.NewGray(image.Rect(0, 0, 2, 2)), plot.New()} {
		encoded, _ := Auto(picture).Data[MIMETypePNG].([]byte)
		if _, err := png.Decode(bytes.NewReader(encoded)); err != nil {
			t.Errorf("%T: %v", picture, err)
		}
	}
}

func TestLongTextIsCutAndSaysSo(t *testing.T) {
	if text := Text(strings.Repeat("€", maxText)); len(text) > maxText+100 || !strings.Contains(text, "€… (300000 bytes") {
		t.Errorf("it ends in %q", text[len(text)-80:])
	}
}
