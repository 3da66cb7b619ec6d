package data

import (
	"context"
	"math"
	"path"
)

// Series is a small table of the series study.
type Series struct {
	Name, Title string
	Credit      string  // Empty if another series has the same file.
	File        *Remote // Nil if the series is generated.
	Columns     Columns
}

// AllSeries lists a generated series, and then the real ones. Those with groups come both
// with and without them.
func AllSeries() []Series {
	file := func(url, sha256 string) *Remote {
		return &Remote{Name: "series/" + path.Base(url), URLs: []string{url}, SHA256: sha256}
	}
	columns := func(x, y, group string) Columns { return Columns{X: []string{x}, Y: []string{y}, Group: group} }
	const r = "https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/master/csv/"
	chicks := file(r+"datasets/ChickWeight.csv", "db0256706f76174732c06a29547ba3247debbbaacef488ccc255ba54fac2d703")
	doses := file(r+"datasets/Theoph.csv", "f9b77033090644cf38c83056c25c8137bca71cf629d7c0159a72ef18095726b0")
	return []Series{
		{Name: "generated", Title: "Generated"},
		{"co2", "CO2", "CO2 at Mauna Loa, NOAA Global Monitoring Laboratory (P. Tans) and Scripps Institution of Oceanography (C. D. Keeling)",
			file("https://gml.noaa.gov/webdata/ccgg/trends/co2/co2_mm_mlo.csv", ""), columns("decimal date", "average", "")},
		{"sunspots", "Sunspots", "yearly sunspot numbers, WDC-SILSO, through R",
			file(r+"datasets/sunspot.year.csv", "f6d6b62da79feac7408cd876efff2bf9c9853fd6b76b59ed3717a51d997764f9"), columns("time", "value", "")},
		{"mcycle", "Motorcycle", "a simulated motorcycle crash, Silverman 1985, through R",
			file(r+"MASS/mcycle.csv", "b89a1e4eb0391a982b32be3e378df00e8593ff9971e9425e9c5d7929b74f9801"), columns("times", "accel", "")},
		{"lynx", "Lynx", "lynx pelts of the Hudson's Bay Company, as in Carpenter's Stan case study",
			file("https://raw.githubusercontent.com/stan-dev/example-models/master/knitr/lotka-volterra/hudson-bay-lynx-hare.csv",
				"66d3b24d30221a5654ab48cc461ea1d3f725f8f5719016f702cfb56610b4ee63"), columns("Year", "Lynx", "")},
		{"chicks", "Chicks", "weights of chicks, Crowder and Hand 1990, through R", chicks, columns("Time", "weight", "Chick")},
		{"chicks-pooled", "Chicks, pooled", "", chicks, columns("Time", "weight", "")},
		{"theophylline", "Theophylline", "theophylline concentrations, Boeckmann, Sheiner and Beal 1994, through R", doses, columns("Time", "conc", "Subject")},
		{"theophylline-pooled", "Theophylline, pooled", "", doses, columns("Time", "conc", "")},
	}
}

// Load reads the series from a store, which downloads it if need be.
func (s Series) Load(ctx context.Context, store Store) (*Table, error) {
	if s.File != nil {
		path, err := store.Fetch(ctx, *s.File)
		if err != nil {
			return nil, err
		}
		return LoadTable(path, s.Columns)
	}
	// Ten years by the month, of a trend and a season, with noise that grows.
	t, rng := &Table{XNames: []string{"month"}, YNames: []string{"value"}}, Test.Rand(s.Name, 0)
	for month := 0.0; month < 120; month++ {
		t.X = append(t.X, month)
		t.Y = append(t.Y, 20+month/12+2*math.Sin(month*math.Pi/6)+(0.1+month/200)*rng.NormFloat64())
	}
	return t, nil
}
