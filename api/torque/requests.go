package torque

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/status"
)

const maxRequest = 16 << 20

// readBody ignores unknown fields, since every client sends some.
func readBody[T any](c call) (body T, err error) {
	text, err := io.ReadAll(http.MaxBytesReader(c.response, c.request.Body, maxRequest))
	if errors.As(err, new(*http.MaxBytesError)) {
		return body, status.Errorf(http.StatusRequestEntityTooLarge, "the request is over the limit of %d MiB", maxRequest>>20)
	} else if err != nil {
		return body, err
	}
	var mismatch *json.UnmarshalTypeError
	switch err := json.Unmarshal(text, &body); {
	case errors.As(err, &mismatch) && mismatch.Field != "":
		return body, invalid("the field %q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	case err != nil:
		return body, invalid("the request is not the JSON object that this route takes")
	}
	return body, nil
}

// looseBool may come in quotes, as the Ansible collection sends it.
type looseBool bool

func (b *looseBool) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseBool(strings.Trim(string(text), `"`))
	*b = looseBool(value)
	return err
}

// parseTime takes a time with no zone to be in UTC.
func parseTime(field, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, invalid("%s must be a time such as 2030-01-05T10:00:00Z, not %.100q", field, text)
}
