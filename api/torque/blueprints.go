package torque

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
)

type blueprintView struct {
	Name          string      `json:"name"`
	BlueprintName string      `json:"blueprint_name"`
	DisplayName   string      `json:"display_name"`
	Description   string      `json:"description"`
	Repository    string      `json:"repository_name"`
	Branch        string      `json:"repository_branch"`
	Commit        string      `json:"commit"`
	URL           string      `json:"url"`
	Published     bool        `json:"enabled"`
	ModifiedBy    string      `json:"modified_by"`
	LastModified  time.Time   `json:"last_modified"`
	Icon          string      `json:"icon"`
	Inputs        []input     `json:"inputs"`
	Outputs       []nameValue `json:"outputs"`
	Labels        []named     `json:"labels"`
	Tags          []struct{}  `json:"tags"`
	Policies      policies    `json:"policies"`
	Live          int         `json:"num_of_active_environments"`
}

type named struct {
	Name string `json:"name"`
}

type input struct {
	Name           string   `json:"name"`
	Description    string   `json:"description"`
	Sensitive      bool     `json:"sensitive"`
	HasDefault     bool     `json:"has_default_value"`
	Default        string   `json:"default_value"`
	PossibleValues []string `json:"possible_values"`
}

func listBlueprints(c call) error {
	views, err := c.blueprints()
	return answer(c, views, err)
}

func listCatalog(c call) error {
	views, err := c.blueprints()
	return answer(c, slices.DeleteFunc(views, func(view blueprintView) bool { return !view.Published }), err)
}

func (c call) blueprints() ([]blueprintView, error) {
	repositories, err := c.engine.Catalog.Repositories(c.ctx, c.caller)
	if err != nil {
		return nil, err
	}
	views := []blueprintView{}
	for cursor := ""; ; {
		page, err := c.engine.Catalog.Blueprints(c.ctx, c.caller, "", cursor, pageSize)
		for _, found := range page.Items {
			views = append(views, describeBlueprint(found, repositories))
		}
		cursor = page.Next
		if cursor == "" || err != nil {
			return views, err
		}
	}
}

func getBlueprint(c call) error {
	found, err := c.engine.Catalog.Blueprint(c.ctx, c.caller, catalog.BlueprintRef{
		Name: c.path("name"), Repository: c.query("repository_name"), Branch: c.query("branch"), Commit: c.query("commit"),
	})
	if err != nil {
		return err
	}
	repositories, err := c.engine.Catalog.Repositories(c.ctx, c.caller)
	return answer(c, map[string]blueprintView{"details": describeBlueprint(found, repositories)}, err)
}

func describeBlueprint(b catalog.Blueprint, repositories []catalog.Repository) blueprintView {
	view := blueprintView{
		Name: b.Name, BlueprintName: b.Name, DisplayName: b.DisplayName, Description: b.Description, Repository: b.Repository, Commit: b.Commit,
		Published: b.Published, Icon: b.Annotations[iconKey], Policies: describePolicies(b), Live: b.LiveEnvironments,
		Inputs: jsonlist.Map(b.Inputs, describeInput), Tags: []struct{}{},
		Outputs: jsonlist.Map(b.Outputs, func(name string) nameValue { return nameValue{Name: name} }),
		Labels:  jsonlist.Map(slices.Sorted(maps.Keys(b.Labels)), func(name string) named { return named{name} }),
	}
	for _, repository := range repositories {
		if repository.Name == b.Repository {
			view.Branch, view.URL, view.LastModified = repository.Branch, repository.URL, repository.SyncedAt
		}
	}
	return view
}

func describeInput(in spaces.Input) input {
	view := input{
		Name: in.Name, Description: in.Description, Sensitive: in.Sensitive, HasDefault: !in.Required,
		PossibleValues: append([]string{}, in.AllowedValues...),
	}
	if in.Default != nil {
		view.Default = grain.Value(*in.Default).Text()
	}
	return view
}

type validationRequest struct {
	Text string `json:"blueprint_raw_64"`
}

// validate answers 200 for an invalid blueprint too. Warnings are left out, since clients fail on any entry.
func validate(c call, request validationRequest) error {
	text, err := base64.StdEncoding.DecodeString(request.Text)
	if err != nil {
		return invalid("blueprint_raw_64 must be the blueprint in base64")
	}
	_, diagnostics := blueprint.Parse("blueprint.yaml", text, blueprint.CheckVariables(grain.CheckVariable))
	items := []errorItem{}
	for _, found := range diagnostics {
		if found.Severity == blueprint.SeverityError {
			text := fmt.Sprintf("line %d, column %d: %s", found.Line, found.Column, found.Message)
			items = append(items, errorItem{"INVALID_BLUEPRINT", "Invalid Blueprint", text})
		}
	}
	return reply(c, http.StatusOK, errorReply{Errors: items})
}
