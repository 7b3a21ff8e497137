package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// InputStyle says how an input is asked for. It is empty for the plain way.
type InputStyle string

// The styles of input.
const (
	StyleRadio InputStyle = "radio" // all the allowed values are shown at once
	// StyleDuration takes what [ParseDuration] does, and gives ISO 8601.
	StyleDuration InputStyle = "duration"
	// StyleMultiSelect takes a list, JSON text or comma-separated text, and gives a list of strings.
	StyleMultiSelect InputStyle = "multi-select"
)

var inputStyles = []string{"text", string(StyleRadio), string(StyleDuration), string(StyleMultiSelect)}

// checkChoices checks each item of a multi-select as an answer of its own.
func (in Input) checkChoices(text string, patterns *patternBudget) (json.RawMessage, error) {
	items, ok := textList(text)
	if slices.Contains(in.AllowedValues, text) && text != "" {
		items = []string{text} // it may hold a comma
	} else if !ok {
		return nil, errors.New(`the value must be a list of texts, such as ["a", "b"] or a,b`)
	}
	allowed := make(map[string]bool, len(in.AllowedValues)) // both lists may be long
	for _, value := range in.AllowedValues {
		allowed[value] = true
	}
	var members [][]byte
	for _, item := range distinct(items) {
		if len(allowed) > 0 && !allowed[item] {
			return nil, in.checkAllowed(item)
		}
		if err := in.checkPattern(item, patterns); err != nil {
			return nil, err
		}
		members = append(members, template.Quote(item))
	}
	return enclose(document.List, members), nil
}

// textList reads a JSON list of scalars, or else texts between commas.
func textList(text string) ([]string, bool) {
	var texts []string
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		for part := range strings.SplitSeq(text, ",") {
			if part = strings.TrimSpace(part); part != "" {
				texts = append(texts, part)
			}
		}
		return texts, !strings.HasPrefix(text, "{")
	}
	var items []json.RawMessage
	if json.Unmarshal([]byte(text), &items) != nil {
		return nil, false
	}
	for _, item := range items {
		if isListOrObject(item) || isNull(item) {
			return nil, false
		}
		texts = append(texts, textOf(item))
	}
	return texts, true
}

// toISO leaves ISO 8601 as it was typed, and writes any other duration in it.
func toISO(text string) (string, bool) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "P") {
		_, ok := readDuration(text)
		return text, ok
	}
	d, err := ParseDuration(text)
	iso := "P"
	if d >= day {
		iso += fmt.Sprintf("%dD", d/day)
	}
	if d %= day; d > 0 {
		iso += "T"
	}
	if d >= time.Hour {
		iso += fmt.Sprintf("%dH", d/time.Hour)
	}
	if d %= time.Hour; d >= time.Minute {
		iso += fmt.Sprintf("%dM", d/time.Minute)
	}
	if d %= time.Minute; d > 0 {
		iso += strconv.FormatFloat(float64(d)/float64(time.Second), 'f', -1, 64) + "S"
	}
	return iso, err == nil
}
