package engine

import "context"

// Prune does now what the background work does every hour.
func (e *Engine) Prune(ctx context.Context) error { return e.prune(ctx) }
