package torque

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
)

const colorKey = "color"

type space struct {
	Name  string `json:"name"`
	Color string `json:"color"`
	Icon  string `json:"icon"`
}

// spaceName lowers a name, since Torque allows capitals and torq does not.
func spaceName(given string) string { return strings.ToLower(given) }

func (c call) describeSpace(name string) (space, error) {
	annotations, err := c.engine.Spaces.Annotations(c.ctx, c.caller.In(name))
	return space{name, annotations[colorKey], annotations[iconKey]}, err
}

func (c call) annotateSpace(s space) error {
	return c.engine.Spaces.Annotate(c.ctx, c.caller.In(s.Name), map[string]string{colorKey: s.Color, iconKey: s.Icon})
}

func listSpaces(c call) error {
	list, err := c.engine.Spaces.List(c.ctx, c.caller)
	views := make([]space, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		views[i], err = c.describeSpace(list[i].Name)
	}
	return answer(c, views, err)
}

func getSpace(c call) error {
	view, err := c.describeSpace(c.caller.Space)
	return answer(c, view, err)
}

func createSpace(c call, request space) error {
	request.Name = spaceName(request.Name)
	err := c.engine.Spaces.Create(c.ctx, c.caller, request.Name)
	if err == nil && request.Color+request.Icon != "" {
		if err = c.annotateSpace(request); err != nil {
			// Undo the creation, since a client that gets an error would never remove the space.
			err = cmp.Or(c.engine.Spaces.Remove(c.ctx, c.caller, request.Name), err)
		}
	}
	return c.done(err)
}

func changeSpace(c call, request space) error {
	request.Name = cmp.Or(spaceName(request.Name), c.caller.Space)
	if request.Name != c.caller.Space {
		return unsupported("renaming a space")
	}
	return c.done(c.annotateSpace(request))
}

func removeSpace(c call) error {
	err := c.caller.In(access.AllSpaces).Need(access.Admin)
	if err == nil {
		err = c.awaitTeardowns(func(envs.Summary) bool { return true })
	}
	if err == nil {
		err = c.engine.Spaces.Remove(c.ctx, c.caller, c.caller.Space)
	}
	return c.done(err)
}

type agent struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

func listAgents(c call) error {
	list, err := c.engine.Agents.List(c.ctx, c.caller)
	return answer(c, jsonlist.Map(list, func(a agents.Agent) agent { return agent{a.Name, a.Status} }), err)
}

type parameter struct {
	Name        string  `json:"name"`
	Value       *string `json:"value"`
	Sensitive   *bool   `json:"sensitive"`
	Description *string `json:"description"`
}

func (c call) parameter(name string) (parameter, error) {
	p, err := c.engine.Spaces.Parameter(c.ctx, c.caller, name)
	if errors.Is(err, fault.ErrNotFound) {
		err = fmt.Errorf("the parameter %q was %w", name, fault.ErrNotFound)
	}
	return describeParameter(p), err
}

func describeParameter(p spaces.Parameter) parameter {
	return parameter{p.Name, &p.Value, &p.Sensitive, &p.Description}
}

// listParameters lists only those of the caller's own scope: a space, or the account.
func listParameters(c call) error {
	visible, err := c.engine.Spaces.Parameters(c.ctx, c.caller)
	own := slices.DeleteFunc(visible, func(p spaces.Parameter) bool { return p.Scope != c.caller.Space })
	return answer(c, jsonlist.Map(own, describeParameter), err)
}

func getParameter(c call) error {
	found, err := c.parameter(c.path("name"))
	return answer(c, found, err)
}

// createParameter refuses an existing name, since Terraform would later destroy a parameter that it did not create.
func createParameter(c call, request parameter) error {
	if _, err := c.parameter(request.Name); err == nil {
		return status.Errorf(http.StatusConflict, "there is a parameter %q already; change it, or choose another name", request.Name)
	} else if !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	return c.setParameter(request.Name, request)
}

func changeParameter(c call, request parameter) error {
	if _, err := c.parameter(c.path("name")); err != nil {
		return err
	}
	return c.setParameter(c.path("name"), request)
}

func (c call) setParameter(name string, to parameter) error {
	if to.Value == nil {
		return invalid("value is required")
	}
	_, err := c.engine.Spaces.SetParameter(c.ctx, c.caller, spaces.ParameterChange{
		Name: name, Value: to.Value, Sensitive: to.Sensitive, Description: to.Description,
	})
	return c.done(err)
}

func removeParameter(c call) error {
	return c.done(c.engine.Spaces.RemoveParameter(c.ctx, c.caller, c.path("name")))
}
