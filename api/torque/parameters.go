package torque

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/torq-env/torq/api/internal/jsonlist"
	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
)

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
