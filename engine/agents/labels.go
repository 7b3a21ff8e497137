package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/torq-env/torq/engine/internal/validate"
)

// intersect keeps those of some labels that are allowed.
func intersect(allowed, labels []string) []string {
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return !slices.Contains(allowed, label) })
}

// sortedLabels gives equal sets one spelling.
func sortedLabels(labels []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(labels))), func(label string) bool { return label == "" })
}

func HasAll(labels, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(labels, label) })
}

func describeLabels(labels []string) string {
	if len(labels) == 1 {
		return "the label " + labels[0]
	}
	return "the labels " + strings.Join(labels, ", ")
}

const maxAgentLabels = 64

var agentLabel = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:=/@+-]*$`)

func checkAgentLabels(labels []string) error {
	if len(labels) > maxAgentLabels {
		return fmt.Errorf("an agent may have %d labels, and not %d", maxAgentLabels, len(labels))
	}
	for _, label := range labels {
		if !agentLabel.MatchString(label) || utf8.RuneCountInString(label) > validate.MaxName {
			return fmt.Errorf("%.120q cannot be a label; use up to 100 letters, digits and _ . : = / @ + -, with a letter or digit first", label)
		}
	}
	return nil
}
