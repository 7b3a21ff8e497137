// Package awsrole has a run act as the AWS role of its grain's `authentication`.
//
// A session that another role has assumed lasts an hour at most, and a run may last longer. So the run gets no keys.
// It gets the address of an endpoint on loopback, which every AWS SDK asks as it would in a container, and which
// assumes the role again before a session ends.
package awsrole

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/torq-env/torq/grain/internal/awslogin"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/workspace"
)

const (
	assume awslogin.Task[workspace.Role, session] = "--torq-aws-assume-role"
	// renewEarly is more than the quarter of an hour before the end at which some SDKs ask for a new session.
	renewEarly = 20 * time.Minute
)

// session is the role's credentials, with the settings that the run must keep although it gets no profile.
type session struct {
	Credentials      aws.Credentials
	Region, Endpoint string
}

func init() {
	assume.Handle(func(ctx context.Context, cfg aws.Config, role workspace.Role) (s session, err error) {
		s.Credentials, err = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role.ARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = role.Session, time.Hour
			if role.ExternalID != "" {
				o.ExternalID = &role.ExternalID
			}
		}).Retrieve(ctx)
		s.Endpoint = aws.ToString(cfg.BaseEndpoint)
		for _, source := range cfg.ConfigSources {
			if profile, ok := source.(config.SharedConfig); ok {
				s.Region = profile.Region
			}
		}
		return s, err
	})
}

// homeRegions has a region with STS for each partition, for a run that names no region.
var homeRegions = map[string]string{"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}

// Lend assumes a role with the run's present variables. It returns those that lead to the role, until stop is called.
func Lend(ctx context.Context, w *workspace.Workspace, role workspace.Role) (variables process.Environ, stop func(), err error) {
	region := cmp.Or(homeRegions[strings.Split(role.ARN, ":")[1]], "us-east-1")
	e := &endpoint{
		w: w, role: role, token: rand.Text(),
		login: awslogin.Settings{Region: region, RegionIsDefault: true, Environ: maps.Clone(w.Environ), Dir: w.Dir},
	}
	first, err := e.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	server := &http.Server{Handler: e, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	w.Mask.Add(e.token)
	variables = process.Environ{
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://" + listener.Addr().String() + "/credentials", "AWS_CONTAINER_AUTHORIZATION_TOKEN": e.token,
		// The default profile would come before the endpoint, and the instance's own role after it.
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_CONFIG_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	}
	if first.Region != "" && w.Environ["AWS_REGION"]+w.Environ["AWS_DEFAULT_REGION"] == "" {
		variables["AWS_REGION"], variables["AWS_DEFAULT_REGION"] = first.Region, first.Region
	}
	if first.Endpoint != "" {
		variables["AWS_ENDPOINT_URL"] = first.Endpoint
	}
	return variables, func() { _ = server.Close() }, nil
}

// endpoint serves a role's credentials to whoever has the token.
type endpoint struct {
	w     *workspace.Workspace
	role  workspace.Role
	login awslogin.Settings
	token string

	mu   sync.Mutex
	last session
}

// current returns a session that is far from its end. If none can be had, one that has not ended will do.
func (e *endpoint) current(ctx context.Context) (session, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Until(e.last.Credentials.Expires) > renewEarly {
		return e.last, nil
	}
	next, err := assume.Run(ctx, e.login, e.role)
	if err == nil {
		e.w.Mask.Add(next.Credentials.SecretAccessKey, next.Credentials.SessionToken)
		e.last = next
	} else if time.Until(e.last.Credentials.Expires) <= 0 {
		return next, err
	}
	return e.last, nil
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(e.token)) != 1 {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	// Some SDKs give up after two seconds and ask again, and then the new session must be there.
	s, err := e.current(context.WithoutCancel(r.Context()))
	if err != nil {
		e.w.Note("the role %s could not be assumed again: %v", e.role.ARN, err)
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{
		"AccessKeyId": s.Credentials.AccessKeyID, "SecretAccessKey": s.Credentials.SecretAccessKey, "Token": s.Credentials.SessionToken,
		"Expiration": s.Credentials.Expires.UTC().Format(time.RFC3339),
	})
}
