package credential

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/torq-env/torq/grain/kubeconfig"
	"github.com/torq-env/torq/grain/textfile"
)

// kubernetes is a kubeconfig, or the few values from which torq writes one.
var kubernetes = cloud{
	fields: []field{
		{name: "kubeconfig", kind: document}, {name: "context"},
		{name: "server"}, {name: "token", kind: document}, {name: "ca-cert"}, {name: "namespace"},
	},
	displaces: words(`KUBECONFIG KUBE_* KUBERNETES_MASTER KUBERNETES_SERVICE_* HELM_KUBE* HELM_NAMESPACE K8S_AUTH_*`),
	validate: func(values map[string]string) error {
		_, err := kubeconfigOf(values)
		return err
	},
	file: &file{
		variables: words("KUBECONFIG KUBE_CONFIG_PATH"),
		text: func(values map[string]string) string {
			text, _ := kubeconfigOf(values) // it was checked when it was set
			return text
		},
		secrets: kubeconfig.Secrets,
	},
}

var namespaceName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$`)

func kubeconfigOf(values map[string]string) (string, error) {
	hasFile, hasParts := values["kubeconfig"] != "", values["server"]+values["token"]+values["ca-cert"]+values["namespace"] != ""
	if hasFile == hasParts || hasParts && values["context"] != "" {
		return "", errors.New("give either kubeconfig, with a context if you like, or server and token, with ca-cert and namespace if you like")
	} else if hasFile {
		text, err := kubeconfig.Select(values["kubeconfig"], values["context"])
		if errors.Is(err, kubeconfig.ErrNotText) {
			err = fmt.Errorf("%w; in the CLI, give kubeconfig=- and the file on stdin", err)
		}
		return text, err
	} else if err := requireFields(values, "server", "token"); err != nil {
		return "", err
	}
	token, ca := saved(values["token"]), saved(values["ca-cert"])
	// Clouds give a cluster's certificate in base64.
	if decoded, err := base64.StdEncoding.DecodeString(ca); err == nil && len(decoded) > 0 {
		ca = string(decoded)
	}
	switch server, err := url.Parse(values["server"]); {
	case err != nil || server.Scheme != "https" || server.Host == "" || server.User != nil:
		return "", errors.New("server must look like https://HOST:6443; kubectl sends no token over plain http")
	case token == "" || strings.ContainsFunc(token, unicode.IsSpace):
		return "", errors.New("token must be one word, with no Bearer before it")
	case ca != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(ca)):
		return "", errors.New("ca-cert must be the text of a certificate in PEM, or that in base64, and not its path")
	case !namespaceName.MatchString(values["namespace"]):
		return "", errors.New("namespace must be up to 63 lower-case letters, digits and hyphens, with no hyphen at either end")
	}
	return kubeconfig.ForToken(values["server"], token, ca, values["namespace"]), nil
}

// saved cleans a value that may have come from a file.
func saved(value string) string { return strings.TrimSpace(string(textfile.Decode([]byte(value)))) }
