package submission

import (
	"fmt"
	"math"
	"sync"
	"time"
	_ "time/tzdata" // A container may have no zone files.
)

// ModelSize rounds a count of parameters as people say it: "24B", "135M".
func ModelSize(parameters int64) string {
	size := float64(parameters)
	for _, unit := range []string{"", "K", "M", "B"} {
		if math.Round(size) < 1000 {
			return fmt.Sprintf("%.0f%s", math.Round(size), unit)
		}
		size /= 1000
	}
	return fmt.Sprintf("%.0fT", math.Round(size))
}

var pacific = sync.OnceValue(func() *time.Location {
	zone, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		panic(err) // The zone is compiled in.
	}
	return zone
})

// PacificDate returns the day of an instant in US Pacific time, as YYYY-MM-DD.
func PacificDate(t time.Time) string { return t.In(pacific()).Format(time.DateOnly) }
