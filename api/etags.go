package api

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
)

func etag(version string) string { return strconv.Quote(version) }

// setETag sets the ETag header if the result is an object that has a version.
func setETag[T any](c echo.Context, result T) {
	var version string
	switch thing := any(result).(type) {
	case envs.Environment:
		version = thing.Version()
	case catalog.Blueprint:
		version = thing.Version
	case catalog.Repository:
		version = thing.Version
	case agents.Agent:
		version = thing.Version
	case spaces.Parameter:
		version = thing.Version
	case spaces.Credential:
		version = thing.Version
	case access.User:
		version = thing.Version
	case access.UserRemoval:
		version = thing.Version
	case access.Grants:
		version = thing.Version
	case spaces.Limits:
		version = thing.Version
	default:
		return
	}
	c.Response().Header().Set("ETag", etag(version))
}

// oneETag also accepts a weak tag, since a proxy that compresses a reply weakens its tag.
var oneETag = regexp.MustCompile(`^(?:W/)?"([^"]+)"$`)

// ifMatchVersion returns the version in If-Match, or "" if the request accepts any.
func ifMatchVersion(request *http.Request) (string, error) {
	given := request.Header.Values("If-Match")
	if len(given) == 0 || slices.Equal(given, []string{"*"}) {
		return "", nil
	} else if match := oneETag.FindStringSubmatch(given[0]); match != nil && len(given) == 1 {
		return match[1], nil
	}
	return "", fault.Field("If-Match", `If-Match must be one ETag as a reply gave it, with its quotes, such as "3"`)
}

// findNamed returns a function that takes a list call's results, and returns the matching item or a 404.
func findNamed[T any](noun, name string, is func(T) bool) func([]T, error) (T, error) {
	return func(items []T, err error) (none T, _ error) {
		if at := slices.IndexFunc(items, is); at >= 0 && err == nil {
			return items[at], nil
		}
		return none, cmp.Or[error](err, echo.NewHTTPError(http.StatusNotFound, "there is no "+noun+" "+strconv.Quote(name)))
	}
}
