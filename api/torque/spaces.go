package torque

import (
	"cmp"
	"strings"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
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
