package torque

import (
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/catalog"
)

// The annotations of a blueprint. They keep its durations as the client wrote them.
const (
	iconKey            = "icon"
	maxDurationKey     = "max_duration_as_written"
	defaultDurationKey = "default_duration_as_written"
	defaultExtendKey   = "default_extend"
	alwaysOnKey        = "always_on"
	schedulingKey      = "allow_scheduling"
)

// providerDefault is what the Terraform provider sends for a default duration that was left out.
const providerDefault = "PT2H"

// catalogRequest is the body of each of the changes to a listing.
type catalogRequest struct {
	Blueprint   string   `json:"blueprint_name"`
	Repository  string   `json:"repository_name"`
	DisplayName string   `json:"display_name"`
	Labels      []string `json:"labels"`
	Icon        string   `json:"icon"`
	CustomIcon  string   `json:"custom_icon_key"`
}

func (c call) changeListing(request catalogRequest, change catalog.PolicyChange) error {
	switch {
	case request.Blueprint == "":
		return invalid("blueprint_name is required")
	case request.CustomIcon != "":
		return unsupported("a custom icon")
	}
	return c.changePolicy(request.Repository, request.Blueprint, change)
}

func (c call) changePolicy(repository, name string, change catalog.PolicyChange) error {
	_, err := c.engine.Catalog.ChangePolicy(c.ctx, c.caller, catalog.BlueprintRef{Name: name, Repository: repository}, change)
	return c.done(err)
}

func publish(c call, r catalogRequest) error {
	return c.changeListing(r, catalog.PolicyChange{Published: new(true)})
}

func unpublish(c call) error {
	return c.changePolicy(c.query("repository_name"), c.path("name"), catalog.PolicyChange{Published: new(false)})
}

func setDisplayName(c call, r catalogRequest) error {
	return c.changeListing(r, catalog.PolicyChange{DisplayName: &r.DisplayName})
}

func setCatalogLabels(c call, r catalogRequest) error {
	return c.changeListing(r, catalog.PolicyChange{Labels: &r.Labels})
}

func setIcon(c call, r catalogRequest) error {
	return c.changeListing(r, catalog.PolicyChange{Annotations: map[string]string{iconKey: r.Icon}})
}

type policies struct {
	MaxDuration     string `json:"max_duration"`
	DefaultDuration string `json:"default_duration"`
	DefaultExtend   string `json:"default_extend"`
	MaxEnvironments *int   `json:"max_active_environments"`
	AlwaysOn        bool   `json:"always_on"`
	AllowScheduling bool   `json:"allow_scheduling"`
}

func setPolicies(c call, p policies) error {
	if _, err := blueprint.ParseDuration(p.DefaultExtend); err != nil && p.DefaultExtend != "" {
		return invalid("default_extend: %v", err)
	}
	if p.MaxEnvironments == nil {
		p.MaxEnvironments = new(0)
	} else if *p.MaxEnvironments < 1 {
		return invalid("max_active_environments must be 1 or more, or null for no limit; to allow none, unpublish the blueprint")
	}
	if longest, err := blueprint.ParseDuration(p.MaxDuration); err == nil && longest < 2*time.Hour && p.DefaultDuration == providerDefault {
		p.DefaultDuration = p.MaxDuration
	}
	return c.changePolicy(c.path("repository"), c.path("name"), catalog.PolicyChange{
		MaxDuration: &p.MaxDuration, DefaultDuration: &p.DefaultDuration, MaxEnvironments: p.MaxEnvironments,
		Annotations: map[string]string{
			maxDurationKey: p.MaxDuration, defaultDurationKey: p.DefaultDuration, defaultExtendKey: p.DefaultExtend,
			alwaysOnKey: strconv.FormatBool(p.AlwaysOn), schedulingKey: strconv.FormatBool(p.AllowScheduling),
		},
	})
}

func describePolicies(b catalog.Blueprint) policies {
	view := policies{
		MaxDuration:     isoDuration(b.MaxDuration, b.Annotations[maxDurationKey]),
		DefaultDuration: isoDuration(b.DefaultDuration, b.Annotations[defaultDurationKey]),
		DefaultExtend:   b.Annotations[defaultExtendKey],
		AlwaysOn:        b.Annotations[alwaysOnKey] == "true",
		AllowScheduling: b.Annotations[schedulingKey] == "true",
	}
	if view.AlwaysOn && b.Annotations[defaultDurationKey] == "" {
		view.DefaultDuration = ""
	}
	if b.MaxEnvironments > 0 {
		view.MaxEnvironments = &b.MaxEnvironments
	}
	return view
}

// isoDuration formats a limit in ISO 8601. It returns the client's own text, unless the limit has changed since.
func isoDuration(limit time.Duration, written string) string {
	if limit == 0 {
		return ""
	} else if meant, _ := blueprint.ParseDuration(written); meant == limit {
		return written
	}
	text := "PT" + strings.ToUpper(max(limit.Round(time.Second), time.Second).String())
	return strings.NewReplacer("H0M0S", "H", "M0S", "M").Replace(text)
}

type repository struct {
	Name   string    `json:"name"`
	URL    string    `json:"repository_url"`
	Branch string    `json:"branch"`
	Space  string    `json:"space_name"`
	Status string    `json:"status"`
	Errors []message `json:"errors"`
}

func listRepositories(c call) error {
	repositories, err := c.engine.Catalog.Repositories(c.ctx, c.caller)
	return answer(c, jsonlist.Map(repositories, func(r catalog.Repository) repository {
		if r.SyncError != "" {
			return repository{r.Name, r.URL, r.Branch, c.caller.Space, "Disconnected", []message{{r.SyncError}}}
		}
		return repository{r.Name, r.URL, r.Branch, c.caller.Space, "Connected", []message{}}
	}), err)
}

type repositoryRequest struct {
	Name   string `json:"repository_name"`
	URL    string `json:"repository_url"`
	Branch string `json:"branch"`
	Token  string `json:"access_token"`
}

// addRepository replies after the first sync, so that the blueprints can be published at once.
func addRepository(c call, request repositoryRequest) error {
	to := catalog.Connection{Name: request.Name, URL: request.URL, Branch: request.Branch}
	// Torque's clients send a token with any URL, and the engine refuses one for a URL that is not HTTP.
	if strings.HasPrefix(strings.ToLower(request.URL), "http") {
		to.Secrets.Token = request.Token
	}
	_, err := c.engine.Catalog.AddRepository(c.ctx, c.caller, to)
	return c.done(err)
}

func removeRepository(c call) error {
	return c.done(c.engine.Catalog.RemoveRepository(c.ctx, c.caller, c.query("repository_name")))
}
