package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/engine/spaces"
)

func (h *handlers) ListBlueprints(c echo.Context, space string, params wire.ListBlueprintsParams) error {
	limit, err := pageLimit(params.Limit)
	if err != nil {
		return err
	}
	return answer(c, http.StatusOK, func(page paging.Page[catalog.Blueprint]) wire.BlueprintPage {
		return wire.BlueprintPage{Items: jsonlist.Map(page.Items, wireBlueprint), Next: page.Next}
	})(h.engine.Catalog.Blueprints(ctx(c), caller(c, space), params.Repository, params.Cursor, limit))
}

func (h *handlers) GetBlueprint(c echo.Context, space, name string, params wire.GetBlueprintParams) error {
	ref := catalog.BlueprintRef{Name: name, Repository: params.Repository, Branch: params.Branch, Commit: params.Commit}
	return answer(c, http.StatusOK, wireBlueprint)(h.engine.Catalog.Blueprint(ctx(c), caller(c, space), ref))
}

func (h *handlers) ChangeBlueprint(c echo.Context, space, name string, params wire.ChangeBlueprintParams) error {
	return command(c, http.StatusOK, wireBlueprint, func(request wire.BlueprintChange) (catalog.Blueprint, error) {
		ref := catalog.BlueprintRef{Name: name, Repository: params.Repository}
		change := catalog.PolicyChange{
			Published: request.Published, DefaultDuration: request.DefaultDuration, MaxDuration: request.MaxDuration,
			MaxEnvironments: request.MaxEnvironments,
		}
		return h.engine.Catalog.ChangePolicy(ctx(c), caller(c, space), ref, change)
	})
}

func wireBlueprint(b catalog.Blueprint) wire.Blueprint {
	view := wire.Blueprint{
		Name: b.Name, Repository: b.Repository, Path: b.Path, Commit: b.Commit, DisplayName: b.DisplayName, Description: b.Description,
		Published: b.Published, Valid: b.Valid, Labels: b.Labels, Kinds: b.Kinds(), Text: b.Text, Instructions: b.Instructions, ETag: etag(b.Version),
		DefaultDuration: blueprint.FormatDuration(b.DefaultDuration), MaxDuration: spaces.FormatDurationLimit(b.MaxDuration),
		MaxEnvironments: b.MaxEnvironments, LiveEnvironments: b.LiveEnvironments,
		Inputs: jsonlist.Map(b.Inputs, wireInput), Outputs: append([]string{}, b.Outputs...), Grains: map[string]wire.BlueprintGrain{},
		Diagnostics: jsonlist.Map(b.Diagnostics, func(d blueprint.Diagnostic) wire.Diagnostic {
			return wire.Diagnostic{Severity: string(d.Severity), Line: d.Line, Column: d.Column, Message: d.Message}
		}),
	}
	for position, g := range b.Grains {
		view.Grains[g.Name] = wire.BlueprintGrain{Kind: g.Kind, Position: position, DependsOn: append([]string{}, g.DependsOn...)}
	}
	return view
}

func wireInput(in spaces.Input) wire.BlueprintInput {
	view := wire.BlueprintInput{
		Name: in.Name, Type: string(in.Type), Style: string(in.Style), Description: in.Description,
		Required: in.Required, Sensitive: in.Sensitive, AllowedValues: in.AllowedValues, Pattern: in.Pattern,
	}
	if in.Default != nil {
		view.Default = in.Default.JSON
	}
	return view
}
