package cell

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// spawners run their last argument on a new goroutine.
var spawners = []string{"(*sync.WaitGroup).Go", "time.AfterFunc", "context.AfterFunc"}

// instrument lets an interrupt stop any loop, recursion or call with a context, and
// keeps the panic of a goroutine from ending the process.
func (r *rewriter) instrument(file *ast.File) {
	begin := func(block *ast.BlockStmt, hook string) {
		if block != nil {
			block.List = slices.Insert(block.List, 0, do(hook))
		}
	}
	deferred := map[ast.Expr]bool{}
	astutil.Apply(file, func(c *astutil.Cursor) bool {
		if s, ok := c.Node().(*ast.DeferStmt); ok {
			deferred[s.Call.Fun] = true
		}
		return true
	}, func(c *astutil.Cursor) bool {
		switch node := c.Node().(type) {
		case *ast.ForStmt:
			begin(node.Body, "__loop")
		case *ast.RangeStmt:
			begin(node.Body, "__loop")
		case *ast.BranchStmt:
			if node.Tok == token.GOTO {
				c.Replace(&ast.BlockStmt{List: []ast.Stmt{do("__loop"), node}})
			}
		case *ast.FuncDecl:
			if node.Name.Name != bodyName {
				begin(node.Body, "__enter")
			}
		case *ast.FuncLit:
			if !deferred[node] { // It must still clean up after an interrupt.
				begin(node.Body, "__enter")
			}
		case *ast.CallExpr:
			r.guardArguments(node)
			r.guardMake(node)
		case *ast.GoStmt:
			c.Replace(r.guardGo(node))
		case *ast.CompositeLit:
			r.keyFields(node)
		}
		return true
	})
}

func (r *rewriter) place(node ast.Node) ast.Expr { return number(int(node.Pos())) }

func (r *rewriter) guardArguments(e *ast.CallExpr) {
	name := r.callee(e)
	if last := len(e.Args) - 1; slices.Contains(spawners, name) && isSingle(r.typed.info.TypeOf(e.Args[last])) {
		e.Args[last] = call("__guard", r.place(e), e.Args[last])
	}
	f := r.typed.info.Types[e.Fun]
	if f.Type == nil || !f.IsValue() || strings.HasPrefix(name, "context.") {
		return
	}
	if signature, ok := f.Type.Underlying().(*types.Signature); ok && len(e.Args) >= signature.Params().Len() {
		for i := range signature.Params().Len() {
			if types.Identical(signature.Params().At(i).Type(), r.machine.contextType) {
				e.Args[i] = call("__context", e.Args[i])
			}
		}
	}
}

// guardMake checks the size of a new slice, since running out of memory cannot be recovered from.
func (r *rewriter) guardMake(e *ast.CallExpr) {
	if name, _ := e.Fun.(*ast.Ident); r.typed.info.Uses[name] != types.Universe.Lookup("make") {
		return
	}
	if slice, ok := r.typed.info.TypeOf(e).Underlying().(*types.Slice); ok {
		size := int64(8) // A guess, for a type whose size may depend on type arguments.
		if basic, ok := slice.Elem().Underlying().(*types.Basic); ok {
			size = types.SizesFor("gc", runtime.GOARCH).Sizeof(basic)
		}
		e.Args[len(e.Args)-1] = call("__length", call("__Int", e.Args[len(e.Args)-1]), number(int(size)))
	}
}

func isSingle(t types.Type) bool { return len(valueTypes(t)) == 1 }

// guardGo turns `go f(x)` into `{ f0, x0 := f, x; go __guard(func() { f0(x0) })() }`.
func (r *rewriter) guardGo(s *ast.GoStmt) ast.Stmt {
	block := &ast.BlockStmt{Lbrace: s.Pos()}
	early := func(e ast.Expr) (names []ast.Expr) {
		value := r.typed.info.Types[e]
		if value.Value != nil || value.IsNil() || value.IsBuiltin() || r.instantiates(e) {
			return []ast.Expr{e} // It has no value until it is called or passed.
		}
		var left []ast.Expr
		for i := range valueTypes(value.Type) {
			name := fmt.Sprintf("__go%d_%d", len(block.List), i)
			left, names = append(left, ident(name)), append(names, ident(name))
		}
		block.List = append(block.List, &ast.AssignStmt{Lhs: left, Tok: token.DEFINE, Rhs: []ast.Expr{e}})
		return names
	}
	later := &ast.CallExpr{Fun: early(s.Call.Fun)[0], Lparen: s.Call.Lparen, Ellipsis: s.Call.Ellipsis, Rparen: s.Call.Rparen}
	for _, arg := range s.Call.Args {
		later.Args = append(later.Args, early(arg)...)
	}
	start := &ast.FuncLit{Type: &ast.FuncType{Params: &ast.FieldList{}}, Body: &ast.BlockStmt{List: []ast.Stmt{&ast.ExprStmt{X: later}}}}
	block.List = append(block.List, &ast.GoStmt{Go: s.Go, Call: &ast.CallExpr{Fun: call("__guard", r.place(s), start)}})
	return block
}

// instantiates reports whether e names a generic function.
func (r *rewriter) instantiates(e ast.Expr) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return r.instantiates(e.Sel)
	case *ast.IndexExpr:
		return r.instantiates(e.X)
	case *ast.IndexListExpr:
		return r.instantiates(e.X)
	case *ast.Ident:
		return r.typed.info.Instances[e].Type != nil
	}
	return false
}

// keyFields names the fields in a struct literal. Without that, go/types refuses
// the unexported ones of an earlier cell's type.
func (r *rewriter) keyFields(literal *ast.CompositeLit) {
	fields := structOf(r.typed.info.TypeOf(literal))
	for i, element := range literal.Elts {
		if _, keyed := element.(*ast.KeyValueExpr); fields != nil && !keyed && fields.Field(i).Name() != "_" {
			literal.Elts[i] = &ast.KeyValueExpr{Key: &ast.Ident{NamePos: element.Pos(), Name: fields.Field(i).Name()}, Value: element}
		}
	}
}

// structOf returns the struct that t is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	if t == nil {
		return nil
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, _ := t.Underlying().(*types.Struct)
	return fields
}
