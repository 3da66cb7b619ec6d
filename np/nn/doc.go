// Package nn provides differentiable operations and layers on gorgonia.
//
//	params := nn.NewParams(1)
//	g := nn.NewGraph(params)
//	x := g.Input(1)
//	y := g.MLP(nn.MLP{Widths: []int{32, 1}}, x)
//	program, err := g.CompileGradient(g.Mul(y, y))
//
// Gorgonia holds the expression graph and differentiates it. The arithmetic is
// done by this package's fused operations, and a [Machine] runs the compiled
// [Program] with reused buffers. Stock gorgonia operations may be mixed in, at
// their usual speed, if they work on float32 and keep rows apart, as
// gorgonia.Tanh and a product with a parameter do.
//
// # Shapes
//
// Every node is a matrix with a row for each point and a column for each channel.
// Only the columns are fixed. The rows come with each run: a [Tensor] knows its
// [Points], which belong to several tasks of any size, zero included, and how
// many samples it holds of them. One graph thus serves every batch, with no
// padding.
//
// Operations on several tensors broadcast: a tensor of one sample stands for all
// samples, a value that holds everywhere stands for all the points of its task,
// and a parameter of one row for all rows.
//
// # Errors
//
// A [Graph] remembers the first mistake that is made in building it, and
// [Graph.Err] and the Compile methods report it. Its methods therefore return
// only a node.
package nn
