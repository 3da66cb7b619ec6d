package data

import (
	"fmt"
	"io"
	"math"

	"golang.org/x/text/unicode/norm"

	"github.com/nplab/nplab/internal/names"
	"github.com/nplab/nplab/process"
)

// ReadTasks reads a table with the columns task, role, x and y, where role is
// context or target. Tasks come in order of first appearance, and their rows need
// not be adjacent. Rows whose y is empty, NA, NaN or one of the missing codes are
// left out and counted.
func ReadTasks(r io.Reader, missing ...string) (tasks []process.Task, leftOut int, err error) {
	const xColumn, yColumn, taskColumn, roleColumn = 0, 1, 2, 3
	text, err := readText(r)
	if err != nil {
		return nil, 0, err
	}
	t, err := readSheet(text, []string{"x", "y", "task", "role"}, 2, missing)
	if err != nil {
		return nil, 0, err
	}
	x, err := t.numbers(xColumn)
	if err != nil {
		return nil, 0, err
	}
	y, err := t.numbers(yColumn)
	if err != nil {
		return nil, 0, err
	}
	index, firstRows := map[string]int{}, []int(nil)
	for i := range t.lines {
		name := norm.NFC.String(t.cells[taskColumn][i])
		role, err := names.Parse("role", t.cells[roleColumn][i], "context", "target")
		switch {
		case name == "":
			return nil, 0, t.errorAt(i, taskColumn, "it is empty; name the task on every row")
		case err != nil:
			return nil, 0, t.errorAt(i, roleColumn, "%v", err)
		case math.IsNaN(y[i]):
			leftOut++
			continue
		case math.IsNaN(x[i]):
			return nil, 0, t.errorAt(i, xColumn, "it is missing; fill it in or remove the row")
		}
		if _, known := index[name]; !known {
			index[name], tasks, firstRows = len(tasks), append(tasks, process.Task{}), append(firstRows, i)
		}
		set := &tasks[index[name]].Target
		if role == "context" {
			set = &tasks[index[name]].Context
		}
		set.X, set.Y = append(set.X, x[i]), append(set.Y, y[i])
	}
	for i, task := range tasks {
		if task.Target.Len() == 0 {
			return nil, 0, t.errorAt(firstRows[i], taskColumn, "task %q has no target with a y; add one or remove the task", t.cells[taskColumn][firstRows[i]])
		}
	}
	if len(tasks) == 0 {
		return nil, 0, fmt.Errorf("it has no rows with a y below its header")
	}
	return tasks, leftOut, nil
}
