package blueprint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

const (
	maxInputsFile = 16 << 20
	// maxAnswers is more than any blueprint has room to ask for.
	maxAnswers = 50_000
)

// ParseInputs reads a file of answers for [Blueprint.ResolveInputs]: a YAML map, a JSON object, or
// NAME=value lines as in a .env file. The file's extension picks the format, and failing that its
// content. Each scalar becomes a JSON string of the text that was typed; lists, objects and null
// keep their type. Errors give a line, and never a value.
func ParseInputs(file string, source []byte) (map[string]json.RawMessage, error) {
	if len(source) > maxInputsFile {
		return nil, fmt.Errorf("%s: the file is larger than the limit of 16 MiB", file)
	}
	text, problem := document.Decode(source)
	if problem != nil {
		return nil, fmt.Errorf("%s:%d: %s", file, problem.Line, problem.Message)
	}
	switch extension := strings.ToLower(filepath.Ext(file)); {
	case extension == ".json", strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text)):
		return jsonInputs(file, text)
	case extension == ".env", extension != ".yaml" && extension != ".yml" && looksLikeDotenv.MatchString(text[:min(len(text), 1<<20)]):
		return dotenvInputs(file, text)
	}
	return yamlInputs(file, source)
}

// TrimLineEnd drops the one line end that comes along when a secret is pasted or piped in.
func TrimLineEnd(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }

var looksLikeDotenv = regexp.MustCompile(`^(?:\s*#.*\n)*\s*(?:export\s+)?[^\s:=#{"']+\s*=`)

func yamlInputs(name string, source []byte) (map[string]json.RawMessage, error) {
	if len(source) > document.MaxSize {
		return nil, fmt.Errorf("%s: the file is larger than the limit of 1 MiB for YAML; write it as JSON, which may have 16 MiB", name)
	}
	doc, problems := document.Read(source)
	f := file{name, doc}
	var mistakes []error
	for _, problem := range problems {
		mistakes = append(mistakes, fmt.Errorf("%s: %s", f.position(problem.Place), clip(problem.Message)))
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	inputs := newAnswers(name)
	for _, m := range doc.Root.AsList() { // a list holds pairs, as a grain's inputs are written
		if m.Kind != document.Map && !m.IsNull() {
			return nil, fmt.Errorf(`%s: an inputs file must be a map of "name: value" pairs, not %s`, f.position(m.Place), m.Kind)
		}
		for _, pair := range m.Pairs {
			if err := inputs.add(pair.Key.Line, pair.Key.Text, scalarAsText(nestedJSON(pair.Value))); err != nil {
				return nil, err
			}
		}
	}
	return inputs.values, nil
}

// jsonInputs does not go through YAML, which refuses some of JSON's escapes.
func jsonInputs(file, text string) (map[string]json.RawMessage, error) {
	line, counted := 1, 0
	lineAt := func(offset int64) int { // offsets only grow
		end := min(int(offset), len(text))
		line, counted = line+strings.Count(text[counted:end], "\n"), end
		return line
	}
	var whole json.RawMessage
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), &whole)); ok {
		return nil, fmt.Errorf("%s:%d: invalid JSON; %s", file, lineAt(max(syntax.Offset-1, 0)), jsonAdvice(text, syntax))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, fmt.Errorf("%s:1: an inputs file must be an object of names and values", file)
	}
	inputs := newAnswers(file)
	for decoder.More() {
		token, keyErr := decoder.Token()
		name, _ := token.(string)
		at := lineAt(decoder.InputOffset())
		var value json.RawMessage
		var compact bytes.Buffer
		err := errors.Join(keyErr, decoder.Decode(&value), json.Compact(&compact, value))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: invalid JSON", file, at)
		}
		if err := inputs.add(at, name, scalarAsText(compact.Bytes())); err != nil {
			return nil, err
		}
	}
	return inputs.values, nil
}

// scalarAsText turns a number or a bool into a JSON string.
func scalarAsText(value json.RawMessage) json.RawMessage {
	if isListOrObject(value) || isNull(value) {
		return value
	}
	return template.Quote(textOf(value))
}

// jsonAdvice replaces the library's message, which quotes a character of what may be a secret.
func jsonAdvice(text string, err error) string {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return "the file is empty"
	case strings.HasPrefix(text, "```"):
		return "remove the Markdown fence"
	case strings.Contains(err.Error(), "max depth"):
		return "it is nested too deep"
	case strings.Contains(err.Error(), "unexpected end"):
		return "it ends too early, so check its quotes and brackets"
	}
	return "it needs double quotes around text, and allows no comments and no comma after a last item"
}

var dotenvEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, `$`)

// dotenvInputs reads NAME=value lines. Quoted values may span lines, and nothing is expanded.
func dotenvInputs(file, text string) (map[string]json.RawMessage, error) {
	inputs := newAnswers(file)
	for line := 1; text != ""; {
		current, rest, _ := strings.Cut(text, "\n")
		if trimmed := strings.TrimSpace(current); trimmed != "" && trimmed[0] != '#' {
			head, _, ok := strings.Cut(current, "=")
			name := strings.TrimSpace(head)
			if exported := strings.TrimPrefix(name, "export"); exported != strings.TrimSpace(exported) {
				name = strings.TrimSpace(exported)
			}
			if !ok || name == "" {
				return nil, fmt.Errorf("%s:%d: expected NAME=value", file, line)
			}
			var value string
			if value, rest, ok = dotenvValue(text[len(head)+1:]); !ok {
				return nil, fmt.Errorf("%s:%d: the quote is never closed, or text follows it", file, line)
			}
			if err := inputs.add(line, name, template.Quote(value)); err != nil {
				return nil, err
			}
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return inputs.values, nil
}

// dotenvValue reads what follows an =, and returns the lines after it.
func dotenvValue(text string) (value, rest string, ok bool) {
	quoted := strings.TrimLeft(text, " \t")
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		value, rest, _ = strings.Cut(text, "\n")
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), rest, true
	}
	quote, end := quoted[0], 1
	for ; end < len(quoted) && quoted[end] != quote; end++ {
		if quote == '"' && quoted[end] == '\\' {
			end++
		}
	}
	if end >= len(quoted) {
		return "", "", false
	}
	if value = quoted[1:end]; quote == '"' {
		value = dotenvEscapes.Replace(value)
	}
	after, rest, _ := strings.Cut(quoted[end+1:], "\n")
	after = strings.TrimSpace(after)
	return value, rest, after == "" || after[0] == '#'
}

// answers gathers the values of an inputs file, and holds them to its limits.
type answers struct {
	file   string
	values map[string]json.RawMessage
	lines  map[string]int
}

func newAnswers(file string) answers {
	return answers{file, map[string]json.RawMessage{}, map[string]int{}}
}

func (a answers) add(line int, name string, value json.RawMessage) error {
	var problem string
	switch first, twice := a.lines[name]; {
	case twice:
		problem = duplicate("key", name, line, first)
	case len(a.lines) == maxAnswers:
		problem = "the file is past the limit of 50,000 names"
	case len(textOf(value)) > maxInput:
		problem = "this value is larger than the limit of 4 MiB"
	default:
		a.values[name], a.lines[name] = value, line
		return nil
	}
	return fmt.Errorf("%s:%d: %s", a.file, line, problem)
}
