// Torq turns a blueprint into a running environment, and takes it down again when it expires.
// This one binary is the CLI, the server, the agent, and the stand-in for Terraform under Terragrunt.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	os.Exit(newApp().run(ctx, os.Args[1:]))
}
