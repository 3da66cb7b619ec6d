package series_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nplab/nplab/experiments/series"
)

func Example() {
	table, err := series.Read("testdata/heights.csv", "date", "height")
	if err != nil {
		log.Fatal(err)
	}
	forecast, err := series.Predict(context.Background(), table, series.Query{At: []string{"2024-04-25"}})
	if err != nil {
		log.Fatal(err)
	}
	height := forecast.Outputs[0]
	fmt.Println(table.Notes)
	fmt.Printf("%s: about %.0f0 cm\n", forecast.At.Labels[0], height.Mean[0]/10)
	// Output:
	// [rows left out because Height is missing: 1]
	// 2024-04-25: about 40 cm
}
