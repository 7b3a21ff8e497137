package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// This file runs in the child process, whose environment is the run's.

// loginArgument, followed by a region, makes any program that imports this package log in, print the answer and exit.
const loginArgument = "--torq-aws-login"

func init() {
	if len(os.Args) != 3 || os.Args[1] != loginArgument {
		return
	}
	found, err := logIn(context.Background(), os.Args[2])
	if err != nil {
		// The SDK quotes all that a credential_process has printed, if that is not JSON.
		if before, _, quotes := strings.Cut(err.Error(), "parse failed of process output"); quotes {
			err = errors.New(before + "its output is not the JSON that the SDK expects")
		}
		found = login{Failure: Explain(err), Transient: IsTransient(err)}
	}
	if json.NewEncoder(os.Stdout).Encode(found) != nil {
		syscall.Exit(1)
	}
	// Not os.Exit, in which the race detector waits for a second.
	syscall.Exit(0)
}

// login is what the SDK makes of an environment.
type login struct {
	Account     string
	Credentials aws.Credentials
	// The endpoints are empty for AWS's own.
	CloudFormationEndpoint, S3Endpoint string
	FIPS                               aws.FIPSEndpointState
	DualStack                          aws.DualStackEndpointState
	MaxAttempts                        int
	// CABundle is the path of a file.
	CABundle string

	Failure   string
	Transient bool
}

func logIn(ctx context.Context, region string) (found login, err error) {
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(region))
	if err != nil {
		return found, fmt.Errorf("read the AWS settings: %w", err)
	}
	if found.Credentials, err = cfg.Credentials.Retrieve(ctx); err != nil {
		//nolint:errorlint // an agent outside EC2 fails to reach the metadata service, and that is not transient
		return found, fmt.Errorf("found no AWS credentials; name one in the grain's `authentication`, or give the agent its own (%v)", err)
	}
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return found, err
	}
	options := cloudformation.NewFromConfig(cfg).Options()
	found.Account, found.MaxAttempts = aws.ToString(caller.Account), cfg.RetryMaxAttempts
	found.CloudFormationEndpoint, found.S3Endpoint = aws.ToString(options.BaseEndpoint), s3Endpoint(ctx, cfg)
	found.FIPS, found.DualStack = options.EndpointOptions.UseFIPSEndpoint, options.EndpointOptions.UseDualStackEndpoint
	found.CABundle = os.Getenv("AWS_CA_BUNDLE")
	for _, source := range cfg.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok && found.CABundle == "" {
			found.CABundle = profile.CustomCABundle
		}
	}
	return found, nil
}

// s3Endpoint follows the SDK's order: the variables before the profile, and in each S3's own setting before the general one.
func s3Endpoint(ctx context.Context, cfg aws.Config) string {
	if ignored, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, cfg.ConfigSources); ignored {
		return ""
	}
	for _, source := range cfg.ConfigSources {
		if settings, ok := source.(interface {
			GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
		}); ok {
			if endpoint, found, _ := settings.GetServiceBaseEndpoint(ctx, "S3"); found {
				return endpoint
			} else if os.Getenv("AWS_ENDPOINT_URL") != "" {
				break
			}
		}
	}
	return aws.ToString(cfg.BaseEndpoint)
}
