package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
)

// This launches a blueprint of the catalog, waits for it, reads an output, and ends it.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	torq, err := client.New(client.Config{URL: os.Getenv("TORQ_URL"), Token: os.Getenv("TORQ_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}

	env, err := torq.Start(ctx, wire.LaunchRequest{
		Blueprint: "greeter",
		Duration:  "1h",
		Inputs:    wire.Values{"name": wire.Value(`"Go"`)}, // values are JSON
	})
	for err == nil && env.Status == wire.Launching {
		env, err = torq.Watch(ctx, env)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env.Status, string(env.Outputs["greeting"]))

	env, err = torq.End(ctx, env.ID, wire.EndRequest{})
	for err == nil && env.Status == wire.Ending {
		env, err = torq.Watch(ctx, env)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env.Status)
	// Output:
	// active "Hello, Go"
	// ended
}

func ExampleError() {
	torq, err := client.New(client.Config{URL: os.Getenv("TORQ_URL"), Token: os.Getenv("TORQ_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	_, err = torq.Start(context.Background(), wire.LaunchRequest{Blueprint: "greeter", Inputs: wire.Values{"nam": wire.Value(`"Go"`)}})
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println(refusal.Status)
		for _, mistake := range refusal.Errors {
			fmt.Printf("%s: %s\n", mistake.Field, mistake.Detail)
		}
	}
	// Output:
	// 400
	// inputs.nam: unknown input "nam"; did you mean "name"?
}
