// Package doctor checks that this machine and its server can launch and end environments.
//
// Each check returns findings, with advice for any that is not OK. No check changes anything.
package doctor

import "fmt"

// Status is how much a finding matters.
type Status string

// A warning may stop torq from working, and a problem does.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Problem Status = "problem"
)

// Finding is one thing that a check saw.
type Finding struct {
	Check  Check  `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Advice string `json:"mend,omitempty"`
}

// Check is what was looked at.
type Check string

const (
	Sources      Check = "sources"
	Tools        Check = "tools"
	Disk         Check = "disk"
	Sandbox      Check = "sandbox"
	Server       Check = "server"
	Agents       Check = "agents"
	Environments Check = "environments"
)

// Found is a finding of this check, which is OK until it is marked otherwise.
func (c Check) Found(format string, args ...any) Finding {
	return Finding{Check: c, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) As(status Status, advice string) Finding {
	f.Status, f.Advice = status, advice
	return f
}
