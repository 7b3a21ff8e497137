package blueprint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

const (
	maxInputsFile = 16 << 20
	// maxAnswers is more than any blueprint has room to ask for.
	maxAnswers     = 50_000
	tooManyAnswers = "the file is past the limit of 50,000 names"
)

// ParseInputs reads a file of answers for [Blueprint.ResolveInputs]: a YAML map, a JSON object, or
// NAME=value lines as in a .env file. The file's extension picks the format, and failing that its
// content. Each scalar becomes a JSON string of the text that was typed; lists, objects and null
// keep their type. Errors give a line, and never a value.
func ParseInputs(file string, source []byte) (map[string]json.RawMessage, error) {
	if len(source) > maxInputsFile {
		return nil, fmt.Errorf("%s: the file is larger than the limit of 16 MiB", file)
	}
	text, err := document.Decode(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s: the file is not valid UTF-8; save it as UTF-8", file)
	}
	switch extension := strings.ToLower(filepath.Ext(file)); {
	case extension == ".json", strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text)):
		return jsonInputs(file, text)
	case extension == ".env", extension != ".yaml" && extension != ".yml" && looksLikeDotenv.MatchString(text):
		return dotenvInputs(file, text)
	}
	return yamlInputs(file, source)
}

var looksLikeDotenv = regexp.MustCompile(`^(?:\s*#.*\n)*\s*(?:export\s+)?[^\s:=#{"']+\s*=`)

func yamlInputs(name string, source []byte) (map[string]json.RawMessage, error) {
	doc, problems := document.Read(source, maxInputsFile)
	f := file{name, doc}
	var mistakes []error
	for _, problem := range problems {
		mistakes = append(mistakes, fmt.Errorf("%s: %s", f.position(problem.Place), clip(problem.Message)))
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	maps := []*document.Node{doc.Root}
	if doc.Root.Kind == document.List {
		maps = doc.Root.Items // pairs, as a grain's inputs are written
	}
	inputs, lines := map[string]json.RawMessage{}, map[string]int{}
	for _, m := range maps {
		if m.Kind != document.Map && !m.IsNull() {
			return nil, fmt.Errorf(`%s: an inputs file must be a map of "name: value" pairs, not %s`, f.position(m.Place), m.Kind)
		}
		for _, pair := range m.Pairs {
			key, n := pair.Key, pair.Value
			if first, twice := lines[key.Text]; twice {
				return nil, fmt.Errorf("%s: %s", f.position(key.Place), duplicate("key", key.Text, key.Line, first))
			}
			if lines[key.Text] = key.Line; n.Kind == document.Scalar && !n.IsNull() {
				inputs[key.Text] = template.Quote(n.Text)
			} else {
				inputs[key.Text] = nestedJSON(n)
			}
		}
	}
	return inputs, nil
}

// jsonInputs does not go through YAML, which refuses some of JSON's escapes.
func jsonInputs(file, text string) (map[string]json.RawMessage, error) {
	line := func(offset int64) int { return strings.Count(text[:min(int(offset), len(text))], "\n") + 1 }
	var whole json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &whole)); ok {
		return nil, fmt.Errorf("%s:%d: invalid JSON; it needs double quotes around text, and allows no comments and no comma after a last item",
			file, line(max(syntax.Offset-1, 0)))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, fmt.Errorf("%s:1: an inputs file must be an object of names and values", file)
	}
	inputs, offsets := map[string]json.RawMessage{}, map[string]int64{}
	for decoder.More() {
		token, keyErr := decoder.Token()
		name, _ := token.(string)
		offset := decoder.InputOffset()
		var value json.RawMessage
		var compact bytes.Buffer
		if errors.Join(keyErr, decoder.Decode(&value), json.Compact(&compact, value)) != nil {
			return nil, fmt.Errorf("%s:%d: invalid JSON", file, line(offset))
		}
		if first, twice := offsets[name]; twice {
			return nil, fmt.Errorf("%s:%d: %s", file, line(offset), duplicate("key", name, line(offset), line(first)))
		}
		if value = compact.Bytes(); value[0] != '[' && value[0] != '{' && !isNull(value) {
			value = template.Quote(textOf(value))
		}
		if inputs[name], offsets[name] = value, offset; len(inputs) > maxAnswers {
			return nil, fmt.Errorf("%s:%d: %s", file, line(offset), tooManyAnswers)
		}
	}
	return inputs, nil
}

var (
	dotenvName    = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([^=\n]*[^=\s])[ \t]*=`)
	dotenvValue   = regexp.MustCompile(`^[ \t]*(?:"((?s:[^"\\]|\\.)*)"|'([^']*)')[ \t]*(?:#.*)?(?:\n|$)`)
	dotenvComment = regexp.MustCompile(`[ \t]#.*`)
	dotenvEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// dotenvInputs reads NAME=value lines. Quoted values may span lines, and nothing is expanded.
func dotenvInputs(file, text string) (map[string]json.RawMessage, error) {
	inputs, lines := map[string]json.RawMessage{}, map[string]int{}
	for line := 1; text != ""; {
		current, rest, _ := strings.Cut(text, "\n")
		if trimmed := strings.TrimSpace(current); trimmed != "" && trimmed[0] != '#' {
			head := dotenvName.FindStringSubmatch(current)
			if head == nil {
				return nil, fmt.Errorf("%s:%d: expected NAME=value", file, line)
			}
			name, value := head[1], strings.TrimSpace(dotenvComment.ReplaceAllString(current[len(head[0]):], ""))
			if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
				quoted := dotenvValue.FindStringSubmatch(text[len(head[0]):])
				if quoted == nil {
					return nil, fmt.Errorf("%s:%d: the quote is never closed, or text follows it", file, line)
				}
				value, rest = dotenvEscapes.Replace(quoted[1])+quoted[2], text[len(head[0])+len(quoted[0]):]
			}
			if first, twice := lines[name]; twice {
				return nil, fmt.Errorf("%s:%d: %s", file, line, duplicate("key", name, line, first))
			}
			if inputs[name], lines[name] = template.Quote(value), line; len(inputs) > maxAnswers {
				return nil, fmt.Errorf("%s:%d: %s", file, line, tooManyAnswers)
			}
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return inputs, nil
}

func duplicate(noun, name string, line, first int) string {
	return clip(fmt.Sprintf("duplicate %s %q on line %d; it is first set on line %d", noun, name, line, first))
}
