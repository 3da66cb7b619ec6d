package cell

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

func ident(name string) *ast.Ident { return ast.NewIdent(name) }

func number(n int) ast.Expr { return &ast.BasicLit{Kind: token.INT, Value: strconv.Itoa(n)} }

func call(name string, args ...ast.Expr) *ast.CallExpr {
	return &ast.CallExpr{Fun: ident(name), Args: args}
}

func do(name string, args ...ast.Expr) ast.Stmt { return &ast.ExprStmt{X: call(name, args...)} }

func assign(left []ast.Expr, right ...ast.Expr) ast.Stmt {
	return &ast.AssignStmt{Lhs: left, Tok: token.ASSIGN, Rhs: right}
}

// statements makes a cell's own variables into slots, and reports its progress.
func (r *rewriter) statements(c *chunk, block *ast.BlockStmt) {
	var list []ast.Stmt
	for i, s := range c.statements {
		defined := map[string]symbol{}
		for _, name := range variables(s) {
			if object := r.typed.info.Defs[name]; object != nil && name.Name != "_" {
				slot := r.slotFor(object)
				if !slot.address.IsValid() {
					r.keepMethods(slot)
				}
				r.homes[object], r.unit.slots[slot] = slot, true
				defined[name.Name] = symbol{meaning: meaning{slot: slot}, needs: r.unit.needs}
				r.typed.info.Uses[name] = object // It is assigned to from now on.
			}
		}
		c.defines, c.places = append(c.defines, defined), append(c.places, r.machine.fset.Position(s.Pos()))
		list = append(list, do("__at", number(i)))
		list = append(list, r.statement(c, i, s)...)
	}
	block.List = append(list, do("__at", number(len(c.statements))))
}

func (r *rewriter) statement(c *chunk, i int, s ast.Stmt) []ast.Stmt {
	switch s := s.(type) {
	case *ast.LabeledStmt:
		inner := r.statement(c, i, s.Stmt)
		s.Stmt, inner[0] = inner[0], s
		return inner
	case *ast.DeclStmt:
		return r.variableDeclaration(s.Decl.(*ast.GenDecl))
	case *ast.ExprStmt:
		return r.expression(c, i, s)
	case *ast.AssignStmt:
		if s.Tok == token.DEFINE {
			s.Tok = token.ASSIGN
		}
		name, _ := s.Lhs[len(s.Lhs)-1].(*ast.Ident)
		if object := r.typed.info.Uses[name]; r.homes[object] != nil && r.fallible(s.Rhs[len(s.Rhs)-1]) && !r.isRead(object, c.statements[i+1:]) {
			r.unit.slots[r.homes[object]] = true
			return []ast.Stmt{s, do("__unchecked", number(i), ident(r.homes[object].global))}
		}
	}
	return []ast.Stmt{s}
}

func (r *rewriter) variableDeclaration(decl *ast.GenDecl) []ast.Stmt {
	list := []ast.Stmt{&ast.EmptyStmt{}}
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			continue
		}
		var left, zeros []ast.Expr
		for _, name := range spec.Names {
			if spec.Type != nil {
				zero := r.temporary(r.typed.info.TypeOf(spec.Type)).global
				if zeros = append(zeros, ident(zero)); name.Name == "_" {
					name = ident(zero) // Its value may be an untyped nil.
				}
			}
			left = append(left, name)
		}
		if spec.Values == nil {
			spec.Values = zeros
		}
		list = append(list, assign(left, spec.Values...))
	}
	return list
}

func (r *rewriter) temporary(t types.Type) *slot {
	slot := r.newSlot("value", types.Default(t))
	r.unit.slots[slot] = true
	return slot
}

// expression keeps the values of the cell's last statement, and the errors of the others.
func (r *rewriter) expression(c *chunk, i int, s *ast.ExprStmt) []ast.Stmt {
	value := r.typed.info.Types[s.X]
	if value.IsVoid() {
		return []ast.Stmt{s}
	} else if value.IsNil() {
		return []ast.Stmt{&ast.EmptyStmt{}}
	}
	var slots []*slot
	var left []ast.Expr
	for _, t := range valueTypes(value.Type) {
		slots = append(slots, r.temporary(t))
		left = append(left, ident(slots[len(slots)-1].global))
	}
	list := []ast.Stmt{assign(left, s.X)}
	if c.last && i == len(c.statements)-1 {
		name := r.callee(s.X)
		c.results, c.fallible, c.quiet = slots, r.fallible(s.X), strings.HasPrefix(name, "fmt.Print") || strings.HasPrefix(name, "fmt.Fprint")
		for _, slot := range slots {
			r.keepMethods(slot)
		}
	} else if r.fallible(s.X) {
		list = append(list, do("__unchecked", number(i), ident(slots[len(slots)-1].global)))
	}
	return list
}

func valueTypes(t types.Type) (each []types.Type) {
	tuple, ok := t.(*types.Tuple)
	if !ok {
		return []types.Type{t}
	}
	for v := range tuple.Variables() {
		each = append(each, v.Type())
	}
	return each
}

// callee returns the full name of the function that e calls, if it is declared anywhere.
func (r *rewriter) callee(e ast.Expr) string {
	if e, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		if f, ok := typeutil.Callee(r.typed.info, e).(*types.Func); ok {
			return f.FullName()
		}
	}
	return ""
}

// fallible reports whether e is a call whose last result says if it has failed.
func (r *rewriter) fallible(e ast.Expr) bool {
	invocation, ok := ast.Unparen(e).(*ast.CallExpr)
	if name := r.callee(e); !ok || r.typed.info.Types[invocation.Fun].IsType() ||
		strings.HasPrefix(name, "errors.") || name == "fmt.Errorf" || strings.HasSuffix(name, ").Err") || strings.HasSuffix(name, ").Unwrap") {
		return false
	}
	results := valueTypes(r.typed.info.TypeOf(e))
	return len(results) > 0 && types.Identical(results[len(results)-1], types.Universe.Lookup("error").Type())
}

// isRead reports whether the statements read a variable before one of them assigns to it.
func (r *rewriter) isRead(variable types.Object, statements []ast.Stmt) bool {
	is := func(node ast.Node) bool {
		name, _ := node.(*ast.Ident)
		return r.typed.info.Uses[name] == variable
	}
	reads := func(node ast.Node) bool { return slices.ContainsFunc(slices.Collect(ast.Preorder(node)), is) }
	for _, s := range statements {
		if s, ok := s.(*ast.AssignStmt); ok && is(s.Lhs[len(s.Lhs)-1]) {
			return slices.ContainsFunc(s.Rhs, func(e ast.Expr) bool { return reads(e) })
		}
		if reads(s) {
			return true
		}
	}
	return false
}
