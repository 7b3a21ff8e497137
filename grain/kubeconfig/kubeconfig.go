// Package kubeconfig reads and writes the file that tells kubectl, Helm and Terraform's providers how to reach a cluster.
//
// What it writes is JSON on one line, which all of them read. A run masks a credential's file line by line, and lines
// of YAML such as "apiVersion: v1" would then vanish from every plan. Its errors never quote the file.
package kubeconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain/textfile"
)

// config has the parts of a kubeconfig that torq looks at.
type config struct {
	Current                   string `yaml:"current-context"`
	Contexts, Clusters, Users []entry
}

// entry is an item of one of the three lists, and has the field for that list.
type entry struct {
	Name    string
	Context struct{ Cluster, User string }
	Cluster struct {
		Server   string
		CAFile   string `yaml:"certificate-authority"`
		ProxyURL string `yaml:"proxy-url"`
	}
	User user
}

type user struct {
	Token, Password string
	Key             string `yaml:"client-key-data"`
	KeyFile         string `yaml:"client-key"`
	CertFile        string `yaml:"client-certificate"`
	TokenFile       string `yaml:"tokenFile"`
	Provider        struct {
		Config map[string]string
	} `yaml:"auth-provider"`
	Exec struct {
		Command string
		Args    []string
		Env     []struct{ Name, Value string }
	}
}

// ErrNotText is for what is no YAML at all.
var ErrNotText = errors.New("the kubeconfig must be the text of the file, not its path or its base64")

var lineOfError = regexp.MustCompile(`line \d+`)

func decode[T any](text string) (into T, _ error) {
	err := yaml.Unmarshal(textfile.Decode([]byte(text)), &into)
	switch {
	case err == nil:
		return into, nil
	case !strings.Contains(text, ":"):
		return into, ErrNotText
	}
	return into, fmt.Errorf("the kubeconfig cannot be read at %s; it must be YAML or JSON, as `kubectl config view --flatten --minify` prints it",
		cmp.Or(lineOfError.FindString(err.Error()), "its start"))
}

// Select returns a kubeconfig whose current context is the named one. With no name, that is its own current context,
// or its only one. It refuses a context that would not work on another machine.
func Select(text, context string) (string, error) {
	c, err := decode[config](text)
	if err != nil {
		return "", err
	}
	if context = cmp.Or(context, c.Current); context == "" && len(c.Contexts) == 1 {
		context = c.Contexts[0].Name
	}
	if err := c.check(context); err != nil {
		return "", err
	}
	// The whole is kept, since a plugin or a provider may read what config leaves out.
	whole, err := decode[map[string]any](text)
	if err != nil {
		return "", err
	}
	whole["current-context"] = context
	selected, err := json.Marshal(whole)
	if err != nil {
		return "", errors.New("the kubeconfig has a key that is not text, or a number that JSON cannot hold")
	}
	return string(selected), nil
}

func find(entries []entry, name string) (_ entry, found bool) {
	if at := slices.IndexFunc(entries, func(e entry) bool { return e.Name == name }); at >= 0 {
		return entries[at], true
	}
	return entry{}, false
}

func (c config) check(name string) error {
	context, hasContext := find(c.Contexts, name)
	cluster, _ := find(c.Clusters, context.Context.Cluster)
	login, hasUser := find(c.Users, context.Context.User)
	switch u := login.User; {
	case len(c.Contexts) == 0:
		return errors.New("the kubeconfig has no contexts; give what `kubectl config view --flatten --minify` prints")
	case name == "":
		return errors.New("the kubeconfig has several contexts and no current one; name a context")
	case !hasContext:
		return errors.New("the kubeconfig has no context of the chosen name; `kubectl config get-contexts` lists those that it has")
	case cluster.Cluster.Server == "":
		return errors.New("the kubeconfig lacks its context's cluster, or that cluster's server")
	case context.Context.User != "" && !hasUser:
		return errors.New("the kubeconfig lacks its context's user")
	case cluster.Cluster.CAFile+u.CertFile+u.KeyFile != "":
		return errors.New("the kubeconfig points to files on its author's disk, which a run does not have; " +
			"give what `kubectl config view --flatten --minify` prints")
	case u.TokenFile != "":
		return errors.New("the kubeconfig has a tokenFile, which a run does not have; put the token itself under `token`")
	case strings.Contains(u.Exec.Command, "/") && !path.IsAbs(u.Exec.Command):
		return errors.New("the kubeconfig runs a plugin from its own folder, which a run does not have; name a program on the agent's PATH")
	case slices.ContainsFunc([]string{u.Token, u.Key, u.Password}, func(s string) bool { return s == "REDACTED" || s == "DATA+OMITTED" }):
		return errors.New("kubectl has left the secrets out of this kubeconfig; give what `kubectl config view --flatten --minify` prints")
	}
	return nil
}

// ForToken writes a kubeconfig for one cluster. caCert is in PEM. It and the namespace may be empty.
func ForToken(server, token, caCert, namespace string) string {
	type cluster struct {
		Server string `json:"server"`
		CA     []byte `json:"certificate-authority-data,omitempty"`
	}
	quote := func(value any) []byte {
		text, _ := json.Marshal(value) // these are strings and bytes
		return text
	}
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","current-context":"torq",`+
		`"contexts":[{"name":"torq","context":{"cluster":"torq","user":"torq","namespace":%s}}],`+
		`"clusters":[{"name":"torq","cluster":%s}],"users":[{"name":"torq","user":{"token":%s}}]}`,
		quote(cmp.Or(namespace, "default")), quote(cluster{server, []byte(caCert)}), quote(token))
}
