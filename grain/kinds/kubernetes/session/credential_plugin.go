package session

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
)

// credentialPlugin runs a kubeconfig's `exec`, such as `aws eks get-token`. client-go would run it with the agent's
// variables, and so as another identity than the grain's.
type credentialPlugin struct {
	ctx     context.Context
	session *Session
	config  *api.ExecConfig
	environ process.Environ
}

type execCredential struct {
	Token                                string
	ExpirationTimestamp                  time.Time
	ClientCertificateData, ClientKeyData string
}

func (s *Session) useCredentialPlugin(ctx context.Context, settings *rest.Config) error {
	if settings.ExecProvider == nil {
		return nil
	}
	type clusterInfo struct {
		Server    string `json:"server"`
		Authority []byte `json:"certificate-authority-data,omitempty"`
	}
	info, err := json.Marshal(clusterInfo{settings.Host, settings.CAData})
	if err != nil {
		return err
	}
	plugin := credentialPlugin{ctx, s, settings.ExecProvider, maps.Clone(s.Environ)}
	plugin.environ["KUBERNETES_EXEC_INFO"] = fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","spec":{"interactive":false,"cluster":%s}}`,
		plugin.config.APIVersion, info)
	for _, variable := range plugin.config.Env {
		plugin.environ[variable.Name] = variable.Value
	}
	first, err := plugin.run()
	if settings.ExecProvider = nil; first.Token != "" {
		settings.Wrap(transport.TokenSourceWrapTransport(oauth2.ReuseTokenSource(first.token(), plugin)))
	} else {
		settings.CertData, settings.KeyData = []byte(first.ClientCertificateData), []byte(first.ClientKeyData)
	}
	return err
}

func (c execCredential) token() *oauth2.Token {
	return &oauth2.Token{AccessToken: c.Token, Expiry: c.ExpirationTimestamp}
}

// Token is called when the last one has expired.
func (p credentialPlugin) Token() (*oauth2.Token, error) {
	credential, err := p.run()
	return credential.token(), err
}

func (p credentialPlugin) run() (execCredential, error) {
	var stdout bytes.Buffer
	var stderr process.Tail
	var reply struct{ Status execCredential }
	// env looks for the command on the run's PATH.
	args := append([]string{"--", p.config.Command}, p.config.Args...)
	err := process.Command{Path: "/usr/bin/env", Args: args, Dir: p.session.Dir, Environ: p.environ, Stdout: &stdout, Stderr: &stderr}.Run(p.ctx)
	if err != nil {
		return reply.Status, hook.Explain(fmt.Errorf("the kubeconfig's command %s failed: %w", p.config.Command, err), &stderr, &stderr)
	} else if json.Unmarshal(stdout.Bytes(), &reply) != nil || reply.Status.Token+reply.Status.ClientKeyData == "" {
		return reply.Status, fmt.Errorf("the kubeconfig's command %s printed no credential", p.config.Command)
	}
	p.session.Mask.Add(reply.Status.Token, reply.Status.ClientKeyData)
	return reply.Status, nil
}
