package main

import (
	"errors"
	"net/http"

	"github.com/torq-env/torq/api/client"
)

// Exit statuses are part of the contract with scripts.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitTimeout     = 3
	exitDrift       = 4
	exitInterrupted = 130
)

// exitError gives an error its exit status. With no error inside, the command has said all there is to say.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Unwrap() error { return e.err }

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

// usage marks a mistake in the command line, a blueprint or an input.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitUsage, err}
}

func exitStatus(err error) int {
	var exit *exitError
	switch {
	case errors.As(err, &exit):
		return exit.status
	case refusedWith(err, http.StatusBadRequest), refusedWith(err, http.StatusRequestEntityTooLarge):
		return exitUsage
	}
	return exitFailed
}

func refusedWith(err error, status int) bool {
	var refusal *client.Error
	return errors.As(err, &refusal) && refusal.Status == status
}
