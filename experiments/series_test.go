package experiments

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nplab/nplab/experiments/data"
)

func TestTheSeriesStudyRunsOnWhatIsThereAndNamesTheRest(t *testing.T) {
	store := data.Store{Dir: t.TempDir(), Offline: true}
	path := store.Path("series/mcycle.csv")
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte("times,accel\n1,0\n2,1\n3,4\n4,9\n5,15\n6,26\n7,35\n"), 0o644))
	r := Runner{Dir: t.TempDir(), Preset: Standard, Data: store}
	check(t, r.Run(t.Context(), seriesStudy))
	table := must(r.Report(seriesStudy)).Sections[0].Tables[0]
	if text := table.Text(); len(table.Columns) != 2 || table.Groups[0].Rows[0].Cells[1].N() != 7 || !strings.Contains(text, "not at hand: CO2, Sunspots, Lynx") {
		t.Error(text)
	}
}
