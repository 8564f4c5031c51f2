package gate

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Parameters reads a query string. It refuses a name that it does not know, and a value that is not among a
// name's choices, since a misspelt filter would give something else than was meant.
func Parameters(r *http.Request, choices map[string][]string, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query, fault.New(fault.InvalidInput, "The query string is malformed.").WithHint("Percent-encode its values.")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch value, allowed := query.Get(name), choices[name]; {
		case !slices.Contains(known, name):
			err = errors.Join(err, fault.New(fault.InvalidInput, "There is no parameter %.40q.", name).WithHint("There are: %s.", strings.Join(known, ", ")))
		case allowed != nil && value != "" && !slices.Contains(allowed, value):
			err = errors.Join(err, fault.New(fault.InvalidInput, "%s is %.40q.", name, value).WithHint("Use %s.", strings.Join(allowed, " or ")).At(name))
		}
	}
	return query, err
}
