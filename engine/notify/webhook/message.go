// Package webhook formats a notification, signs it as Standard Webhooks specifies, and posts it once. Package notify
// queues and retries.
package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint"
)

// Event is what a message is about.
type Event string

// The events. Test is sent on request alone.
const (
	ApprovalNeeded Event = "approval_needed"
	Active         Event = "active"
	Failed         Event = "failed"
	ExpiringSoon   Event = "expiring_soon"
	Ended          Event = "ended"
	TeardownFailed Event = "teardown_failed"
	Drift          Event = "drift"
	Test           Event = "test"
)

// Events are those that a webhook may ask for.
var Events = []Event{ApprovalNeeded, Active, Failed, ExpiringSoon, Ended, TeardownFailed, Drift}

const (
	JSON  = "json"
	Slack = "slack"
)

// Message is the body in the format JSON. It is queued unencrypted and goes to third parties, so it holds no input,
// output, plan or tool's output.
type Message struct {
	// ID is the same on every try.
	ID          string      `json:"id"`
	Event       Event       `json:"type"`
	At          time.Time   `json:"timestamp"`
	Space       string      `json:"space"`
	Environment Environment `json:"environment,omitzero"`
	Grains      []Grain     `json:"grains,omitempty"`
}

// Environment is an environment as the event left it.
type Environment struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Blueprint string     `json:"blueprint"`
	Owner     string     `json:"owner"`
	Status    string     `json:"status"`
	Reason    string     `json:"reason"`
	Sequence  int64      `json:"sequence"`
	ExpiresAt *time.Time `json:"expires_at"`
	URL       string     `json:"url"`
}

// Grain is one that waits for approval, or has drifted.
type Grain struct {
	Name       string `json:"name"`
	PlanDigest string `json:"plan_digest,omitempty"`
}

func (m Message) body(format string) ([]byte, error) {
	if format == Slack {
		return json.Marshal(m.forSlack())
	}
	return json.Marshal(m)
}

// maxSlackText keeps a text within Slack's 3,000 characters, even if each is escaped.
const maxSlackText = 590

type slackMessage struct {
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
	// UnfurlLinks stays false: Slack cannot sign in.
	UnfurlLinks bool `json:"unfurl_links"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

var (
	slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	headlines    = map[Event]string{
		ApprovalNeeded: "needs approval", Active: "is active", Failed: "has failed", ExpiringSoon: "expires soon",
		Ended: "has ended", TeardownFailed: "could not be torn down", Drift: "has drifted",
	}
)

// forSlack puts users' text in plain_text alone, where Slack makes no mention or link of it. The outer
// text, which previews show, is markup, so it has torq's words only.
func (m Message) forSlack() slackMessage {
	if m.Event == Test {
		return slackMessage{Text: "A test from torq", Blocks: []slackBlock{plain("This webhook works. It is told of the space " + m.Space + ".")}}
	}
	env := m.Environment
	link := "<" + slackEscapes.Replace(env.URL) + "|Open it in torq>"
	lines := []string{
		env.Name + " " + headlines[m.Event],
		fmt.Sprintf("Blueprint %s, launched by %s in the space %s", env.Blueprint, env.Owner, m.Space),
	}
	if detail := m.detail(); detail != "" {
		lines = append(lines, detail)
	}
	return slackMessage{
		Text:   "An environment " + headlines[m.Event] + ". " + link,
		Blocks: []slackBlock{plain(strings.Join(lines, "\n")), {"section", slackText{"mrkdwn", link}}},
	}
}

func (m Message) detail() string {
	if at := m.Environment.ExpiresAt; at != nil && (m.Event == ExpiringSoon || m.Event == Active) {
		return fmt.Sprintf("It expires in %s, at %s",
			blueprint.FormatDuration(max(at.Sub(m.At).Round(time.Second), time.Second)), at.UTC().Format("2006-01-02 15:04 MST"))
	}
	var names []string
	for _, grain := range m.Grains {
		names = append(names, grain.Name)
	}
	if len(names) > 0 {
		return "Grain: " + strings.Join(names, ", ")
	}
	return m.Environment.Reason
}

func plain(text string) slackBlock {
	if runes := []rune(text); len(runes) > maxSlackText {
		text = string(runes[:maxSlackText]) + "…"
	}
	return slackBlock{"section", slackText{"plain_text", slackEscapes.Replace(text)}}
}
