package cell

import (
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// unit is a chunk as a type-checked package.
type unit struct {
	pkg   *types.Package
	files []*ast.File
	info  *types.Info

	slots   map[*slot]bool // Its globals, and whether the prelude declares them.
	needs   units
	generic bool // Later chunks need its source, to instantiate from.
}

type units map[*unit]bool

// bodyName is the function that holds a chunk's statements.
const bodyName = "__cell"

// source returns a chunk as a file, with no imports yet.
func (d *draft) source(c *chunk) *ast.File {
	var code strings.Builder
	for _, x := range c.declarations {
		for _, it := range x.items {
			code.WriteString(it.code())
		}
	}
	if c.statements != nil {
		code.WriteString("func " + bodyName + "() {}")
	}
	file := d.parseOwn(code.String())
	if c.statements != nil {
		body(file).List = c.statements
	}
	return file
}

// parseOwn parses code whose mistakes, if it can have any, have been reported.
func (d *draft) parseOwn(code string) *ast.File { return (&parsed{fset: d.machine.fset}).file(code) }

func body(file *ast.File) *ast.BlockStmt { return file.Decls[len(file.Decls)-1].(*ast.FuncDecl).Body }

// mentions returns the earlier symbols whose names appear in a chunk's file.
func (d *draft) mentions(c *chunk, file *ast.File) map[string]symbol {
	mentioned := map[string]symbol{}
	for node := range ast.Preorder(file) {
		if name, ok := node.(*ast.Ident); ok && d.lookup(name.Name).meaning != (meaning{}) {
			mentioned[name.Name] = d.lookup(name.Name)
		}
	}
	for _, x := range c.declarations {
		for _, name := range x.names() {
			delete(mentioned, name)
		}
	}
	return mentioned
}

// newUnit returns an unchecked package in which the symbols, but for slots, are declared.
func (d *draft) newUnit(file *ast.File, mentioned map[string]symbol) *unit {
	// Every chunk has the same path, which keeps unexported fields within reach.
	u := &unit{pkg: types.NewPackage("main", "main"), slots: map[*slot]bool{}, needs: units{}}
	imports := &ast.GenDecl{Tok: token.IMPORT}
	for name, s := range mentioned {
		if s.object != nil {
			u.pkg.Scope().Insert(s.object)
		} else if s.pkg != nil {
			imports.Specs = append(imports.Specs, &ast.ImportSpec{Name: ident(name), Path: &ast.BasicLit{Kind: token.STRING, Value: strconv.Quote(s.pkg.Path())}})
		}
	}
	whole := *file
	whole.Decls = append([]ast.Decl{imports}, file.Decls...)
	u.files = []*ast.File{&whole}
	return u
}

// typeCheck notes the mistakes in a unit, but for those whose messages are excused.
func (d *draft) typeCheck(u *unit, excused *regexp.Regexp) {
	u.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Scopes: map[ast.Node]*types.Scope{}, FileVersions: map[*ast.File]string{},
	}
	config := types.Config{Importer: d.machine.importer(), DisableUnusedImportCheck: true, Error: func(err error) {
		if e, _ := errors.AsType[types.Error](err); !excused.MatchString(e.Msg) && !strings.HasPrefix(e.Msg, "\t") {
			d.failf(e.Fset.Position(e.Pos), "%s%s", ownNames.ReplaceAllString(e.Msg, ""), d.hint(e.Msg))
		}
	}}
	_ = types.NewChecker(&config, d.machine.fset, u.pkg, u.info).Files(u.files) // Error has seen them all.
}

var (
	excusedAlways = regexp.MustCompile(`declared and not used`)
	// Rewriting mends these two, where a cell may have them.
	excusedAsTyped = regexp.MustCompile(`declared and not used| is not used$|implicit assignment to unexported field .* of type main\.`)
	ownNames       = regexp.MustCompile(`__type_value__\d+ |__type_|__\d+\b`) // What rewriting has added to a name.
	earlierType    = regexp.MustCompile(`\bmain\.(\w+)`)
)

// hint explains mistakes that are peculiar to notebooks.
func (d *draft) hint(message string) string {
	if name, ok := strings.CutPrefix(message, "undefined: "); ok {
		var imports []string
		for _, candidate := range Importable() {
			if path.Base(strings.TrimSuffix(candidate, "/v2")) == name {
				imports = append(imports, "import "+strconv.Quote(candidate))
			}
		}
		if imports != nil {
			return "; " + strings.Join(imports, " or ")
		}
	}
	for _, match := range earlierType.FindAllStringSubmatch(message, -1) {
		if d.replaced[match[1]] {
			return fmt.Sprintf("; %s has changed, so run again the cells that make or take its values", match[1])
		}
	}
	return ""
}

// asTyped checks a chunk's own text.
func (d *draft) asTyped(file *ast.File, mentioned map[string]symbol) *unit {
	u := d.newUnit(file, mentioned)
	for name, s := range mentioned {
		if s.slot != nil {
			u.pkg.Scope().Insert(types.NewVar(token.NoPos, u.pkg, name, s.slot.typ))
		}
	}
	d.typeCheck(u, excusedAsTyped)
	return u
}

// slotFor returns the slot for a new definition of a name.
func (d *draft) slotFor(object types.Object) *slot {
	if old := d.lookup(object.Name()).slot; old != nil && types.Identical(old.typ, object.Type()) {
		return old
	}
	return d.newSlot(object.Name(), object.Type())
}

func isGeneric(object types.Object) bool {
	t, ok := object.Type().(interface{ TypeParams() *types.TypeParamList })
	return ok && t.TypeParams().Len() > 0
}

// compile checks a chunk as typed, rewrites it to work on slots and to be
// interruptible, and checks the result.
func (d *draft) compile(c *chunk) {
	if c.declarations = d.dropUnchanged(c.declarations); len(c.declarations)+len(c.statements) == 0 {
		return
	}
	file := d.source(c)
	mentioned := d.mentions(c, file)
	typed := d.asTyped(file, mentioned)
	if len(d.mistakes) > 0 {
		return
	}
	u := d.newUnit(file, mentioned)
	r := &rewriter{draft: d, typed: typed, unit: u, homes: map[types.Object]*slot{}}
	for name, s := range mentioned {
		if s.slot != nil {
			r.homes[typed.pkg.Scope().Lookup(name)] = s.slot
		}
	}
	for name, object := range typed.info.Uses {
		if s, ok := mentioned[name.Name]; ok && typed.pkg.Scope().Lookup(name.Name) == object {
			maps.Copy(u.needs, s.needs)
		}
	}
	r.instrument(file)
	if c.statements != nil {
		r.statements(c, body(file))
	} else {
		r.declarations(c)
	}
	r.useSlots(file)
	u.files = append(u.files, r.prelude())
	if d.typeCheck(u, excusedAlways); len(d.mistakes) > 0 {
		return
	}
	if c.unit = u; c.statements == nil {
		d.declare(c)
	}
	for _, defined := range c.defines {
		maps.Copy(d.pending, defined)
	}
	for _, x := range c.declarations {
		x.bound = map[string]meaning{}
		for _, name := range x.free() {
			x.bound[name] = d.lookup(name).meaning
		}
	}
}

// declare makes the symbols of a checked chunk of declarations.
func (d *draft) declare(c *chunk) {
	u, defined, needs := c.unit, map[string]symbol{}, maps.Clone(c.unit.needs)
	for _, x := range c.declarations {
		for _, name := range x.names() {
			object := u.pkg.Scope().Lookup(name)
			if slot := c.functions[name]; slot != nil {
				slot.typ = u.pkg.Scope().Lookup(slot.global).Type()
				defined[name] = symbol{meaning{slot: slot}, needs, x}
			} else if object != nil {
				defined[name], needs[u] = symbol{meaning{object: object}, needs, x}, true
				u.generic = u.generic || isGeneric(object)
			}
		}
	}
	c.defines = []map[string]symbol{defined}
}

// rewriter turns a chunk as typed into the unit that runs.
type rewriter struct {
	*draft
	typed *unit
	unit  *unit
	homes map[types.Object]*slot // Of the variables and functions in the typed text.
	extra strings.Builder        // Declarations for the prelude.
}

// declarations gives functions their slots. They call each other through those, so
// that one can be replaced by a later cell.
func (r *rewriter) declarations(c *chunk) {
	c.functions = map[string]*slot{}
	file := r.unit.files[0]
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			object := r.typed.info.Defs[decl.Name]
			if decl.Recv != nil || decl.Name.Name == "_" || isGeneric(object) {
				continue
			}
			slot := r.slotFor(object)
			r.homes[object], c.functions[object.Name()] = slot, slot
			if slot == r.lookup(object.Name()).slot {
				r.unit.slots[slot] = true
				continue
			}
			// Its type may mention the chunk's own, which the second check makes anew.
			var signature strings.Builder
			r.useSlots(decl.Type)
			_ = format.Node(&signature, token.NewFileSet(), decl.Type) // It has been parsed.
			file.Decls = append(file.Decls, r.parseOwn("var "+slot.global+" "+signature.String()).Decls...)
			r.unit.slots[slot] = false
			r.keepMethods(slot)
		case *ast.GenDecl:
			if spec, ok := firstSpec(decl).(*ast.TypeSpec); ok && spec.Name.Name != "_" && spec.TypeParams == nil && !types.IsInterface(r.typed.info.TypeOf(spec.Type)) {
				r.compileMethods("new(" + spec.Name.Name + ")")
			}
		}
	}
}

func firstSpec(decl *ast.GenDecl) ast.Spec {
	if len(decl.Specs) == 0 {
		return nil
	}
	return decl.Specs[0]
}

// compileMethods makes ixgo compile the methods of all the types within an
// expression's. It does so only for types that reach an interface.
func (r *rewriter) compileMethods(expression string) {
	fmt.Fprintf(&r.extra, "func __methods%d() any { return %s }\n", r.extra.Len(), expression)
}

var instantiation = regexp.MustCompile(`\.\w+\[`)

// keepMethods compiles the methods of the generic types that a new slot instantiates.
func (r *rewriter) keepMethods(s *slot) {
	if instantiation.MatchString(s.typ.String()) {
		r.compileMethods("&" + s.global)
	}
}

// useSlots replaces names by the globals of their slots.
func (r *rewriter) useSlots(root ast.Node) {
	for node := range ast.Preorder(root) {
		name, _ := node.(*ast.Ident)
		object := r.typed.info.Uses[name]
		if slot := r.homes[object]; slot != nil {
			name.Name = slot.global
			if _, declared := r.unit.slots[slot]; !declared {
				r.unit.slots[slot] = true
			}
		}
	}
}

// prelude declares the unit's slots, and the hooks that rewritten code calls.
func (r *rewriter) prelude() *ast.File {
	var code strings.Builder
	alias := func(name string, t types.Type) {
		object := types.NewTypeName(token.NoPos, r.unit.pkg, name, nil)
		types.NewAlias(object, t)
		r.unit.pkg.Scope().Insert(object)
	}
	alias("__Context", r.machine.contextType)
	alias("__Int", types.Typ[types.Int]) // A cell may have a variable named int.
	for _, slot := range slices.SortedFunc(maps.Keys(r.unit.slots), func(a, b *slot) int { return strings.Compare(a.global, b.global) }) {
		if r.unit.slots[slot] {
			alias("__type_"+slot.global, slot.typ)
			fmt.Fprintf(&code, "var %s __type_%[1]s\n", slot.global)
		}
	}
	return r.parseOwn(hooks + code.String() + r.extra.String())
}
