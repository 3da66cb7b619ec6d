// Package symbols registers, with the interpreter, the compiled packages that
// cells may import, and holds their documentation.
//
// Everything here but this file is generated. Run `go generate ./kernel/...` after
// changing a public declaration or its comment. The comments of Go, Gonum and
// Gorgonia in docs/ are their authors', under those projects' licences.
package symbols

//go:generate go run ./export

import (
	"compress/gzip"
	"embed"
	"encoding/json"
	"go/constant"
	"go/token"
	"strings"
)

//go:embed docs
var docs embed.FS

// Doc documents one declaration.
type Doc struct{ Declaration, Comment string }

// Docs returns a package's documentation by name, such as "New", "Model.Train" or
// "Set.X", with its own under "". It is empty for a package that is not built in.
func Docs(path string) (byName map[string]Doc) {
	file, err := docs.Open("docs/" + strings.ReplaceAll(path, "/", "_") + ".json.gz")
	if err != nil {
		return nil
	}
	text, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(text).Decode(&byName)
	}
	if err != nil {
		panic(err) // The generator wrote it.
	}
	return byName
}

// number restores an integer or a fraction from its exact text.
func number(exact string) constant.Value {
	if above, below, ok := strings.Cut(exact, "/"); ok {
		return constant.BinaryOp(number(above), token.QUO, number(below))
	}
	if strings.Contains(exact, ".") {
		return constant.MakeFromLiteral(exact, token.FLOAT, 0)
	}
	return constant.MakeFromLiteral(exact, token.INT, 0)
}
