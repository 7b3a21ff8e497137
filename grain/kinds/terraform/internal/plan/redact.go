package plan

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/torq-env/torq/grain/mask"
)

// marksOf pairs each key that holds values with the key beside it that marks the sensitive ones.
var marksOf = map[string]string{
	"before": "before_sensitive", "after": "after_sensitive", "values": "sensitive_values",
	"value": "sensitive", "config_values": "config_sensitive",
}

// Redact makes a JSON plan fit to serve. It drops the parts that hold secrets in clear, and hides
// whatever Terraform marks as sensitive, copies of that, and the known secrets.
func Redact(text []byte, known *mask.Set) (json.RawMessage, error) {
	var doc map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil {
		return nil, fmt.Errorf("read the JSON plan: %w", err)
	}
	delete(doc, "variables")
	delete(doc, "prior_state")
	delete(doc, "configuration")
	var r redactor
	r.walk(doc)
	redacted, err := json.Marshal(doc)
	if err != nil {
		return nil, err
	}
	if redacted, err = r.marked.HideJSON(redacted); err != nil {
		return nil, err
	}
	return known.HideJSON(redacted)
}

type redactor struct{ marked mask.Set }

func (r *redactor) walk(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			r.walk(item)
		}
	case map[string]any:
		for key, value := range node {
			if marks, paired := marksOf[key]; paired {
				node[key] = r.hide(value, node[marks])
			} else if outputs, named := value.(map[string]any); named && (key == "outputs" || key == "output_changes") {
				// These keys are the author's, who may call an output "value".
				for _, output := range outputs {
					r.walk(output)
				}
			} else {
				r.walk(value)
			}
		}
	}
}

// hide follows marks, which have the shape of the value, with true where it is sensitive.
func (r *redactor) hide(value, marks any) any {
	switch marks := marks.(type) {
	case bool:
		if marks && value != nil {
			encoded, _ := json.Marshal(value)
			r.marked.AddJSON(encoded)
			return mask.Hidden
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(items), len(marks)) {
			items[i] = r.hide(items[i], marks[i])
		}
	case map[string]any:
		members, _ := value.(map[string]any)
		for key, member := range members {
			members[key] = r.hide(member, marks[key])
		}
	}
	return value
}
