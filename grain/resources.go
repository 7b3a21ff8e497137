package grain

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Resource is one instance of a managed resource in a state.
type Resource struct {
	Address, Type string
	// Provider is the address of its provider's configuration, as the state spells it.
	Provider string
	// ID is the provider's, if it gives one.
	ID string
	// GlobalID is a digest of an id that no other resource has in any account. It is empty where there is none.
	GlobalID string
	Tainted  bool
}

// identifiers are the attributes that tell which resource it is. Providers give them any type.
type identifiers struct {
	ID       json.RawMessage `json:"id"`
	ARN      json.RawMessage `json:"arn"`
	SelfLink json.RawMessage `json:"self_link"`
}

// globalForm matches an ARN, an Azure resource id, and Google's self_link and full resource name.
var globalForm = regexp.MustCompile(`^(arn:|(?i:/subscriptions/|/providers/Microsoft\.)|https://[^/]*googleapis\.com/|projects/[^/]+/)`)

// globalID covers the type and the id too, since some resources repeat the ARN or the id of the one that they are attached to.
func (i identifiers) globalID(resourceType string) string {
	if strings.HasPrefix(resourceType, "aws_default_") {
		// These are meant to be shared: none is ever created or destroyed.
		return ""
	}
	for _, attribute := range []json.RawMessage{i.ARN, i.SelfLink, i.ID} {
		if global := (Value{JSON: attribute}).Text(); globalForm.MatchString(global) {
			name := strings.Join([]string{resourceType, global, Value{JSON: i.ID}.Text()}, "\n")
			if global[0] == '/' {
				// Azure ignores case.
				name = strings.ToLower(name)
			}
			return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
		}
	}
	return ""
}

// GlobalIDs lists those of the state's resources, each once.
func (s State) GlobalIDs() (ids []string) {
	for _, resource := range s.Instances {
		if resource.GlobalID != "" {
			ids = append(ids, resource.GlobalID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// ResourceClaim tells the server which resources a state holds, by their global ids.
type ResourceClaim struct {
	Backend Backend  `json:"backend"`
	Lineage string   `json:"lineage,omitempty"`
	IDs     []string `json:"ids,omitempty"`
	// Foreign is true of a state that the run has only read.
	Foreign bool `json:"foreign,omitempty"`
}

// Holders says, for the global id of each resource that was somebody else's first, whose it is.
type Holders map[string]string
