package protocol

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// ErrUnreadable never quotes the message, which holds secrets.
var ErrUnreadable = errors.New("the message is cut short, or is not what this call takes")

// Encode writes bytes as they are, an Upload as its digest and then its archive, and anything else as JSON.
func Encode[T any](message T) ([]byte, error) {
	switch message := any(message).(type) {
	case None:
		return nil, nil
	case []byte:
		return message, nil
	case Upload:
		return io.ReadAll(io.MultiReader(strings.NewReader(message.Digest), message.Open()))
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	// A value's JSON may reach a script as text, so it keeps its spelling.
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return body.Bytes(), err
}

// Decode undoes Encode.
func Decode[T any](body []byte, message *T) error {
	switch message := any(message).(type) {
	case *None:
	case *[]byte:
		*message = body
	case *Upload:
		if len(body) < digestSize {
			return ErrUnreadable
		}
		*message = Upload{string(body[:digestSize]), func() io.Reader { return bytes.NewReader(body[digestSize:]) }}
	default:
		if json.Unmarshal(body, message) != nil {
			return ErrUnreadable
		}
	}
	return nil
}

const digestSize = 2 * sha256.Size

// Read is Decode for a stream. It leaves an Upload's archive in the stream, and so out of memory.
func Read[T any](stream io.Reader, message *T) error {
	upload, isUpload := any(message).(*Upload)
	start := stream
	if isUpload {
		start = io.LimitReader(stream, digestSize)
	}
	body, err := io.ReadAll(start)
	if err != nil {
		return errors.Join(ErrUnreadable, err)
	}
	err = Decode(body, message)
	if isUpload {
		upload.Open = func() io.Reader { return stream }
	}
	return err
}
