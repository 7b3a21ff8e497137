package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var errNoBackup = errors.New("it is no backup of torq; `torq server backup` writes one")

type backupReader struct {
	backupHeader
	lines *bufio.Reader
}

func openBackup(file io.Reader) (*backupReader, error) {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, errNoBackup
	}
	r := &backupReader{lines: bufio.NewReaderSize(unzipped, 1<<16)}
	header, _ := r.lines.ReadSlice('\n')
	switch {
	case json.Unmarshal(header, &r.backupHeader) != nil || r.Format < 1:
		return nil, errNoBackup
	case r.Format > backupFormat:
		return nil, fmt.Errorf("a newer torq wrote it (format %d, and this torq knows %d); upgrade torq", r.Format, backupFormat)
	case r.Schema < 1 || r.KeyCheck == nil:
		return nil, errNoBackup
	}
	return r, nil
}

// IsBackup reports whether a file begins like a backup.
func IsBackup(file io.Reader) bool {
	_, err := openBackup(file)
	return !errors.Is(err, errNoBackup)
}

// CheckBackup reads a whole backup to verify it, and returns its key check.
func CheckBackup(file io.Reader) (KeyCheck, error) {
	r, err := openBackup(file)
	if err != nil {
		return nil, err
	}
	return r.KeyCheck, r.read(func(section) error { return nil }, nil)
}

// read calls onSection for each section, and onRow, unless nil, for each row. The checksum is verified only at the end.
func (r *backupReader) read(onSection func(section) error, onRow func([]any) error) error {
	for current := (section{}); !current.End; {
		var row []any
		line, err := r.lines.ReadBytes('\n')
		switch {
		case err != nil:
		case line[0] != '[':
			current, err = decodeSection(line)
		case onRow == nil:
			continue
		default:
			row, err = decodeRow(line, current.Columns)
		}
		switch {
		case err != nil:
			return brokenBackup(err)
		case row != nil:
			err = onRow(row)
		default:
			err = onSection(current)
		}
		if err != nil {
			return err
		}
	}
	// Reading to the end makes gzip verify its checksum.
	if _, err := r.lines.ReadByte(); err == nil {
		return brokenBackup(errors.New("it goes on after its end"))
	} else if !errors.Is(err, io.EOF) {
		return brokenBackup(err)
	}
	return nil
}

// brokenBackup does not wrap its cause, since an EOF would be classified as a lost database connection.
func brokenBackup(cause error) error {
	return fmt.Errorf("the backup is damaged or cut short (%s); use another copy of it", cause.Error())
}

var columnName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func decodeSection(line []byte) (s section, err error) {
	if err := json.Unmarshal(line, &s); err != nil {
		return s, err
	}
	badName := slices.ContainsFunc(s.Columns, func(c column) bool { return !columnName.MatchString(c.Name) })
	if badName || (s.Table == "") != (len(s.Columns) == 0) {
		return s, fmt.Errorf("the columns of %q cannot be read", s.Table)
	}
	return s, nil
}

func decodeRow(line []byte, columns []column) ([]any, error) {
	var values []json.RawMessage
	if err := json.Unmarshal(line, &values); err != nil {
		return nil, err
	} else if len(values) != len(columns) || len(values) == 0 {
		return nil, fmt.Errorf("a row has %d values for %d columns", len(values), len(columns))
	}
	row := make([]any, len(values))
	for i, value := range values {
		var err error
		switch first := string(value[:1]); {
		case first == "n":
		case columns[i].Sealed:
			row[i], err = base64.StdEncoding.AppendDecode([]byte{}, bytes.Trim(value, `"`))
		case first == `"`:
			row[i], err = decodeAs[string](value)
		case strings.Contains("tf", first):
			row[i], err = decodeAs[bool](value)
		default:
			row[i], err = decodeAs[int64](value)
		}
		if err != nil {
			return nil, err
		}
	}
	return row, nil
}

func decodeAs[T any](text []byte) (value T, err error) {
	err = json.Unmarshal(text, &value)
	return value, err
}
