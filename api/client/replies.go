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

const pageSize = 100

// Error is a reply other than success. Status is the HTTP status, and Errors has any mistakes by field.
type Error struct {
	wire.Problem
}

// Error returns Detail, which says what is wrong and how to fix it.
func (e *Error) Error() string { return e.Detail }

// decode reads the reply to a call, and closes it.
func decode[T any](response *http.Response, err error) (T, error) {
	var reply T
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return reply, fmt.Errorf("read the server's reply: %w", err)
	case response.StatusCode >= http.StatusMultipleChoices:
		problem := &Error{}
		if json.Unmarshal(body, problem) != nil || problem.Detail == "" {
			problem.Detail = fmt.Sprintf("%s answered %s, and not as torq would; check the URL", response.Request.URL.Host, response.Status)
		}
		problem.Status = response.StatusCode
		return reply, problem
	case response.StatusCode == http.StatusNoContent:
		return reply, nil
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("%s did not answer as torq would; check the URL: %w", response.Request.URL.Host, err)
	}
	return reply, nil
}

// decodeError is decode for a reply that has no result.
func decodeError(response *http.Response, err error) error {
	_, err = decode[struct{}](response, err)
	return err
}

// decodeItems is decode for a reply that is only a list.
func decodeItems[List ~itemList[T], T any](response *http.Response, err error) ([]T, error) {
	list, err := decode[List](response, err)
	return itemList[T](list).Items, err
}

type itemList[T any] = struct {
	Items []T `json:"items"`
}

// readPages gathers a list until it ends or has limit items. Zero is no limit.
func readPages[T any](limit int, next func(size int) (items []T, more bool, err error)) ([]T, error) {
	all := []T{}
	for {
		size := pageSize
		if limit > 0 {
			size = min(size, limit-len(all))
		}
		items, more, err := next(size)
		all = append(all, items...)
		if err != nil || !more || limit > 0 && len(all) >= limit {
			return all, err
		}
	}
}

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
