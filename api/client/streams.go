package client

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/torq-env/torq/api/wire"
)

// StreamEnvironment calls each with the environment after every change, until it has ended or each
// returns an error. It does not reconnect: after an error, call it again with the last id as params.After.
func (c *Client) StreamEnvironment(ctx context.Context, env string, params wire.StreamEnvironmentParams, each func(id int64, env wire.Environment) error) error {
	response, err := c.raw.StreamEnvironment(ctx, c.space, env, &params)
	return readStream(response, err, "environment", each)
}

// StreamLog calls each with every entry of the log, until no work is under way or each returns an
// error. It does not reconnect: after an error, call it again with the last id as params.After.
func (c *Client) StreamLog(ctx context.Context, env string, params wire.StreamLogParams, each func(id int64, entry wire.LogEntry) error) error {
	response, err := c.raw.StreamLog(ctx, c.space, env, &params)
	return readStream(response, err, "log", each)
}

// readStream relies on how torq writes an event: its data comes last, on one line.
func readStream[T any](response *http.Response, err error, wanted string, each func(int64, T) error) error {
	if err != nil || response.StatusCode != http.StatusOK {
		return cmp.Or(decodeError(response, err), io.ErrUnexpectedEOF)
	}
	defer response.Body.Close()
	var id int64
	var name string
	for lines := bufio.NewReader(response.Body); err == nil; {
		line, readErr := lines.ReadString('\n')
		if readErr != nil {
			return fmt.Errorf("the stream broke off: %w", readErr)
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case field == "id":
			id, err = strconv.ParseInt(value, 10, 64)
		case field == "event":
			name = value
		case field != "data":
		case name == "done":
			return nil
		case name == "problem":
			problem := &Error{}
			return cmp.Or[error](json.Unmarshal([]byte(value), problem), problem)
		case name == wanted:
			var item T
			if err = json.Unmarshal([]byte(value), &item); err == nil {
				err = each(id, item)
			}
		}
	}
	return err
}
