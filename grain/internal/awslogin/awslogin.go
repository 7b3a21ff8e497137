// Package awslogin uses the AWS SDK with one run's variables and no others.
//
// The SDK reads its settings from the environment of the process, in many places, and a run may share its process with
// the agent and with other runs. So a child process, which has exactly the run's variables, goes through the SDK's usual
// search: keys, profiles, SSO, web identity, credential_process, a container's or an instance's role. It then does a
// [Task], and prints the answer.
package awslogin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/torq-env/torq/grain/internal/process"
)

const (
	// requestVariable holds a task's request, which other users could read on a command line.
	requestVariable = "TORQ_AWS_REQUEST"
	timeout         = 2 * time.Minute
)

// Task is work for the child. It is the argument that makes a program do that work and exit.
type Task[Request, Answer any] string

// Settings are all that a child's login depends on.
type Settings struct {
	// Region beats that of the variables and the profile. With RegionIsDefault, it counts only if they have none.
	Region          string
	RegionIsDefault bool
	Environ         process.Environ
	// Dir is where relative paths in the variables start.
	Dir string
}

type reply[Answer any] struct {
	Answer    Answer
	Failure   string
	Transient bool
}

// Handle is called from an init function. In the task's child, it does the work and never returns. The work is given a
// configuration whose credentials have been found.
func (t Task[Request, Answer]) Handle(work func(context.Context, aws.Config, Request) (Answer, error)) {
	if len(os.Args) != 4 || os.Args[1] != string(t) {
		return
	}
	var request Request
	var r reply[Answer]
	ctx := context.Background()
	cfg, err := logIn(ctx, os.Args[2], os.Args[3] == "true")
	if err = cmp.Or(err, json.Unmarshal([]byte(os.Getenv(requestVariable)), &request)); err == nil {
		r.Answer, err = work(ctx, cfg, request)
	}
	if err != nil {
		r = reply[Answer]{Failure: Explain(err), Transient: IsTransient(err)}
	}
	if json.NewEncoder(os.Stdout).Encode(r) != nil {
		syscall.Exit(1)
	}
	// Not os.Exit, in which the race detector waits for a second.
	syscall.Exit(0)
}

func logIn(ctx context.Context, region string, isDefault bool) (aws.Config, error) {
	inRegion := config.WithRegion(region)
	if isDefault {
		inRegion = config.WithDefaultRegion(region)
	}
	cfg, err := config.LoadDefaultConfig(ctx, inRegion)
	if err == nil && cfg.BaseEndpoint != nil {
		// The SDK would assume a role at AWS's own STS, unless that service has an endpoint of its own.
		if err = os.Setenv("AWS_ENDPOINT_URL_STS", aws.ToString(sts.NewFromConfig(cfg).Options().BaseEndpoint)); err == nil {
			cfg, err = config.LoadDefaultConfig(ctx, inRegion)
		}
	}
	if err != nil {
		return cfg, fmt.Errorf("read the AWS settings: %w", err)
	}
	if _, err = cfg.Credentials.Retrieve(ctx); err == nil {
		return cfg, nil
	} else if IsTransient(err) && !strings.Contains(err.Error(), "no EC2 IMDS role found") {
		return cfg, err
	}
	// Only the text is kept: an agent outside EC2 fails to reach the metadata service, and that is not transient.
	cause := Explain(err)
	// The SDK quotes all that a credential_process has printed, if that is not JSON.
	if before, _, quotes := strings.Cut(cause, "parse failed of process output"); quotes {
		cause = before + "its output is not the JSON that the SDK expects"
	}
	return cfg, fmt.Errorf("found no AWS credentials; name one in the grain's `authentication`, or give the agent its own (%s)", cause)
}

// Run has a child of this program do the task.
func (t Task[Request, Answer]) Run(ctx context.Context, settings Settings, request Request) (Answer, error) {
	var r reply[Answer]
	self, err := os.Executable()
	encoded, encodeErr := json.Marshal(request)
	if err := cmp.Or(err, encodeErr); err != nil {
		return r.Answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout bytes.Buffer
	var stderr process.Tail
	err = process.Command{
		Path: self, Args: []string{string(t), settings.Region, strconv.FormatBool(settings.RegionIsDefault)}, Dir: settings.Dir,
		Stdout: &stdout, Stderr: &stderr, Environ: settings.Environ.With(process.Environ{requestVariable: string(encoded)}),
	}.Run(ctx)
	if err := cmp.Or(ctx.Err(), err, json.Unmarshal(stdout.Bytes(), &r)); err != nil {
		r.Failure = err.Error()
	}
	if r.Failure != "" {
		// A credential_process says on stderr why it failed.
		return r.Answer, Failure{strings.TrimSpace("log in to AWS: " + r.Failure + "\n" + stderr.String()), r.Transient}
	}
	return r.Answer, nil
}

// Failure is an error that did not come straight from the SDK.
type Failure struct {
	Text      string
	Transient bool
}

func (f Failure) Error() string { return f.Text }

// RetryableError is how the SDK asks.
func (f Failure) RetryableError() bool { return f.Transient }

// IsTransient reports whether an error is throttling, an outage of AWS or a broken connection.
func IsTransient(err error) bool {
	return err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// Explain returns an error's text, with AWS's own message in place of the SDK's layers around it.
func Explain(err error) string {
	call, isCall := errors.AsType[*smithy.OperationError](err)
	answer, answered := errors.AsType[smithy.APIError](err)
	if !isCall || !answered {
		return err.Error()
	}
	return strings.Replace(err.Error(), call.Error(), fmt.Sprintf("%s: %s (%s)", call.Operation(), answer.ErrorMessage(), answer.ErrorCode()), 1)
}
