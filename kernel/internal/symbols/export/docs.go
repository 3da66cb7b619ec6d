package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/nplab/nplab/internal/files"
)

// entries is what symbols.Docs reads. That package cannot be imported here, since
// it need not compile while its generated files are stale.
type entries map[string]struct{ Declaration, Comment string }

func writeDocs(p *packages.Package) error {
	byName, err := document(p)
	if err != nil {
		return err
	}
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	if err := errors.Join(json.NewEncoder(packed).Encode(byName), packed.Close()); err != nil {
		return err
	}
	return files.Write("docs/"+strings.ReplaceAll(p.PkgPath, "/", "_")+".json.gz", out.Bytes())
}

func document(p *packages.Package) (entries, error) {
	fset := token.NewFileSet()
	var sources []*ast.File
	for _, path := range p.GoFiles {
		file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		sources = append(sources, file)
	}
	d, err := doc.NewFromFiles(fset, sources, p.PkgPath)
	if err != nil {
		return nil, err
	}
	byName := entries{}
	add := func(name, declaration, comment string) {
		byName[name] = struct{ Declaration, Comment string }{declaration, strings.TrimSpace(string(d.Text(comment)))}
	}
	text := func(node ast.Node) string {
		var out strings.Builder
		err = errors.Join(err, format.Node(&out, fset, node))
		return strings.TrimSpace(out.String())
	}
	add("", "package "+p.Name+` // import "`+p.PkgPath+`"`, d.Doc)
	funcs, values := d.Funcs, slices.Concat(d.Consts, d.Vars)
	for _, t := range d.Types {
		funcs, values = slices.Concat(funcs, t.Funcs), slices.Concat(values, t.Consts, t.Vars)
		add(t.Name, text(t.Decl), t.Doc)
		for _, m := range t.Methods {
			add(t.Name+"."+m.Name, text(m.Decl), m.Doc)
		}
		for _, member := range members(t.Decl.Specs[0].(*ast.TypeSpec)) {
			for _, name := range member.Names {
				add(t.Name+"."+name.Name, name.Name+" "+text(member.Type), strings.TrimSpace(member.Doc.Text()+member.Comment.Text()))
			}
		}
	}
	for _, f := range funcs {
		add(f.Name, text(f.Decl), f.Doc)
	}
	for _, v := range values {
		for _, spec := range v.Decl.Specs {
			spec := spec.(*ast.ValueSpec)
			for _, name := range spec.Names {
				if object := p.Types.Scope().Lookup(name.Name); object != nil {
					add(name.Name, types.ObjectString(object, (*types.Package).Name), cmp.Or(spec.Doc.Text()+spec.Comment.Text(), v.Doc))
				}
			}
		}
	}
	return byName, err
}

func members(spec *ast.TypeSpec) []*ast.Field {
	switch t := spec.Type.(type) {
	case *ast.StructType:
		return t.Fields.List
	case *ast.InterfaceType:
		return t.Methods.List
	}
	return nil
}
