package plan

import (
	"regexp"

	"github.com/torq-env/torq/grain"
)

var (
	changeHeading = regexp.MustCompile(`(?m)^  # (.+?) (?:is tainted, so )?(?:will|must) be (created|updated|replaced|destroyed)`)
	actions       = map[string]string{"created": "create", "updated": "update", "replaced": "replace", "destroyed": "destroy"}
)

// Outline lists the changes to resources that a plan's text announces. It serves until the JSON has been read.
func Outline(text string) (changes grain.Changes) {
	for _, heading := range changeHeading.FindAllStringSubmatch(text, -1) {
		changes = append(changes, grain.Change{Action: actions[heading[2]], Address: heading[1]})
	}
	return changes
}
