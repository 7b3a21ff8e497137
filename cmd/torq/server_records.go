package main

import (
	"context"
	"fmt"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

// findRecords finds the database as a server would, whatever TORQ_URL or the profile say.
func findRecords() (h home.Home, address string, err error) {
	if h, err = home.Find(); err == nil {
		address, err = h.Records()
	}
	return h, address, err
}

// occupy keeps servers out of the folder.
func occupy(ctx context.Context, h home.Home) (release func() error, err error) {
	if err := h.Create(); err != nil {
		return nil, err
	} else if alive, _ := h.InUse(); alive {
		return nil, fmt.Errorf("a server is using %s; stop it first, with `torq server stop`", h)
	}
	return h.Occupy(ctx)
}
