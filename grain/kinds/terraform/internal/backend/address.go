package backend

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
)

// credential matches the names of settings that may change while the state stays the same.
var credential = regexp.MustCompile(`(?i)pass|secret|token|credential|access_key|private|cert|sig|auth|role|profile`)

type settings map[string]json.RawMessage

// text reads a setting, or one inside a nested block, as in "endpoints.s3".
func (s settings) text(name string) string {
	if outer, inner, nested := strings.Cut(name, "."); nested {
		var block settings
		_ = json.Unmarshal(s[outer], &block)
		return block.text(inner)
	}
	var text string
	_ = json.Unmarshal(s[name], &text)
	return text
}

// lookup finds a setting as its backend would: in init's record or, where that has null, in a variable.
type lookup struct {
	config  settings
	environ process.Environ
	// dir is what paths are relative to.
	dir string
}

// first returns the first of these settings that is set. A name that begins with $ is a variable.
func (l lookup) first(names ...string) string {
	for _, name := range names {
		value := l.config.text(name)
		if variable, ok := strings.CutPrefix(name, "$"); ok {
			value = l.environ[variable]
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// address identifies a remote state, without credentials or anything else that may rotate. Claims are stored under it,
// so its format must never change.
func address(found grain.Backend, l lookup) string {
	base := baseAddress(found, l)
	switch found.Type {
	case "azurerm":
		return base + qualifier("environment", strings.ToLower(l.first("environment", "$ARM_ENVIRONMENT")), "public") +
			qualifier("metadata_host", l.first("metadata_host", "$ARM_METADATA_HOSTNAME", "$ARM_METADATA_HOST"), "")
	case "consul":
		return base + qualifier("partition", l.first("$CONSUL_PARTITION"), "default") + qualifier("namespace", l.first("$CONSUL_NAMESPACE"), "default")
	case "oci":
		if found.Workspace != defaultWorkspace {
			base += qualifier("workspace_key_prefix", l.first("workspace_key_prefix"), "tf-state-env")
		}
		return base + qualifier("region", l.first("region"), "")
	case "pg":
		return postgresAddress(l)
	case "kubernetes":
		if server := kubernetesServer(l); server != "" {
			return cleanURL(server) + "/" + kubernetesSecret(l)
		}
	case "remote":
		// Unlike a cloud block, it reads no variable.
		return path.Join(cmp.Or(l.first("hostname"), defaultCloudHost), l.first("organization"), l.first("workspaces.name", "workspaces.prefix"))
	}
	return base
}

// qualifier formats a setting, unless that is at its default.
func qualifier(name, value, defaultValue string) string {
	if value == "" || value == defaultValue {
		return ""
	}
	return " " + name + "=" + value
}

// baseAddress uses only a backend's main settings. Older claims, plans and named states are stored under it.
func baseAddress(found grain.Backend, l lookup) string {
	switch found.Type {
	case "http":
		return cleanURL(l.first("address", "$TF_HTTP_ADDRESS"))
	case "s3":
		prefix := ""
		if found.Workspace != defaultWorkspace {
			prefix = cmp.Or(l.first("workspace_key_prefix"), "env:")
		}
		endpoint := cleanURL(l.first("endpoints.s3", "endpoint", "$AWS_ENDPOINT_URL_S3", "$AWS_S3_ENDPOINT", "$AWS_ENDPOINT_URL"))
		return cmp.Or(endpoint, "s3:/") + "/" + path.Join(l.first("bucket"), prefix, l.first("key"))
	case "gcs":
		return "gs://" + path.Join(l.first("bucket"), l.first("prefix"))
	case "azurerm":
		return path.Join(l.first("storage_account_name"), l.first("container_name"), l.first("key"))
	case "cos", "oss", "oci":
		return path.Join(l.first("namespace"), l.first("bucket"), l.first("prefix"), l.first("key"))
	case "consul":
		return cleanURL(l.first("address", "$CONSUL_HTTP_ADDR")) + "/" + path.Join(l.first("datacenter"), l.first("path"))
	case "pg":
		return postgresDatabase(l.first("conn_str", "$PG_CONN_STR"), l) + "#" + path.Join(postgresSchema(l), l.first("table_name"))
	case "kubernetes":
		return cleanURL(l.first("host", "$KUBE_HOST", "config_context", "$KUBE_CTX")) + "/" + kubernetesSecret(l)
	case "remote", "cloud":
		return path.Join(cmp.Or(l.first("hostname", "$TF_CLOUD_HOSTNAME"), defaultCloudHost),
			l.first("organization", "$TF_CLOUD_ORGANIZATION"), l.first("workspaces.name", "workspaces.prefix"))
	}
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(l.config)) {
		if !credential.MatchString(name) {
			fmt.Fprintf(digest, "%s=%s\n", name, l.config[name])
		}
	}
	return fmt.Sprintf("settings %x", digest.Sum(nil)[:8])
}

// cleanURL drops credentials, and normalises the host and port.
func cleanURL(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return text[strings.LastIndex(text, "@")+1:]
	}
	u.User, u.Fragment, u.Host = nil, "", strings.ToLower(u.Host)
	u.Host = strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/"), ""
	query := u.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return credential.MatchString(name) })
	u.RawQuery = query.Encode()
	return u.String()
}

var (
	connectionPlace   = regexp.MustCompile(`\b(host|port|dbname)=\S+`)
	connectionSetting = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|(\S+))`)
)

// postgresAddress names the server, the database, the schema and the table.
func postgresAddress(l lookup) string {
	connection := l.first("conn_str", "$PG_CONN_STR")
	given := connectionSettings(connection)
	if u, err := url.Parse(connection); err == nil && u.Query().Has("sslkey") {
		// The key file's path may differ in every run.
		query := u.Query()
		query.Del("sslkey")
		u.RawQuery = query.Encode()
		connection = u.String()
	}
	// What the string leaves out comes from variables, and a database is named after its user by default.
	place := postgresDatabase(connection, l)
	if given["host"] == "" && cleanConnection(connection) != "" {
		place += qualifier("host", l.first("$PGHOST"), "")
	}
	if given["port"] == "" {
		place += qualifier("port", l.first("$PGPORT"), "5432")
	}
	if given["dbname"] == "" && (cleanConnection(connection) != "" || l.first("$PGDATABASE") == "") {
		place += qualifier("dbname", cmp.Or(l.first("$PGDATABASE"), given["user"], l.first("$PGUSER")), "")
	}
	place += qualifier("service", cmp.Or(given["service"], l.first("$PGSERVICE")), "")
	return strings.TrimSpace(place) + "#" + path.Join(postgresSchema(l), postgresTable(l))
}

func postgresDatabase(connection string, l lookup) string {
	return cmp.Or(cleanConnection(connection), path.Join(l.first("$PGHOST"), l.first("$PGDATABASE")))
}

func postgresSchema(l lookup) string {
	return cmp.Or(l.first("schema_name", "$PG_SCHEMA_NAME"), "terraform_remote_state")
}

// postgresTable is empty for the default. Only OpenTofu has the setting, and reads its variable.
func postgresTable(l lookup) string {
	_, has := l.config["table_name"]
	if table := l.first("table_name", "$PG_TABLE_NAME"); has && table != "states" {
		return table
	}
	return ""
}

// cleanConnection keeps the server and database of a PostgreSQL connection string, in either form.
func cleanConnection(text string) string {
	if strings.Contains(text, "://") {
		return cleanURL(text)
	}
	return strings.Join(connectionPlace.FindAllString(text, -1), " ")
}

// connectionSettings reads a connection string, in either form.
func connectionSettings(text string) map[string]string {
	given := map[string]string{}
	if !strings.Contains(text, "://") {
		for _, match := range connectionSetting.FindAllStringSubmatch(text, -1) {
			given[match[1]] = match[2] + match[3]
		}
	} else if u, err := url.Parse(text); err == nil {
		given["host"], given["port"], given["dbname"], given["user"] = u.Hostname(), u.Port(), strings.TrimPrefix(u.Path, "/"), u.User.Username()
		for name, values := range u.Query() {
			given[name] = values[0]
		}
	}
	return given
}

func kubernetesSecret(l lookup) string {
	return path.Join(cmp.Or(l.first("namespace", "$KUBE_NAMESPACE"), "default"), l.first("secret_suffix"))
}

// kubernetesServer finds the API server as the backend does. A kubeconfig's path and its contexts' names do not
// identify a cluster: they differ between agents, and two clusters may share them.
func kubernetesServer(l lookup) string {
	if host := l.first("host", "$KUBE_HOST"); host != "" {
		return host
	}
	inCluster, _ := strconv.ParseBool(cmp.Or(l.config.literal("in_cluster_config"), l.first("$KUBE_IN_CLUSTER_CONFIG")))
	if !inCluster {
		if server := kubeconfigServer(l); server != "" {
			return server
		}
	}
	if host := l.first("$KUBERNETES_SERVICE_HOST"); host != "" {
		return "https://" + net.JoinHostPort(host, cmp.Or(l.first("$KUBERNETES_SERVICE_PORT"), "443"))
	}
	return ""
}

// literal reads a setting that is true, false or a number.
func (s settings) literal(name string) string {
	if text := string(s[name]); text != "null" {
		return text
	}
	return ""
}

type kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster string }
	}
	Clusters []struct {
		Name    string
		Cluster struct{ Server string }
	}
}

// kubeconfigServer merges the files as kubectl does: the first to give a value wins.
func kubeconfigServer(l lookup) string {
	current := l.first("config_context", "$KUBE_CTX")
	clusters, servers := map[string]string{}, map[string]string{}
	for _, file := range kubeconfigFiles(l) {
		if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
			file = filepath.Join(l.first("$HOME"), rest)
		} else if !filepath.IsAbs(file) {
			file = filepath.Join(l.dir, file)
		}
		var config kubeconfig
		if text, err := os.ReadFile(file); err != nil || yaml.Unmarshal(text, &config) != nil {
			continue
		}
		current = cmp.Or(current, config.Current)
		for _, entry := range config.Contexts {
			clusters[entry.Name] = cmp.Or(clusters[entry.Name], entry.Context.Cluster)
		}
		for _, entry := range config.Clusters {
			servers[entry.Name] = cmp.Or(servers[entry.Name], entry.Cluster.Server)
		}
	}
	return servers[cmp.Or(l.first("config_context_cluster", "$KUBE_CTX_CLUSTER"), clusters[current])]
}

func kubeconfigFiles(l lookup) (files []string) {
	if file := l.first("config_path", "$KUBE_CONFIG_PATH"); file != "" {
		return []string{file}
	} else if json.Unmarshal(l.config["config_paths"], &files) == nil && len(files) > 0 {
		return files
	}
	return filepath.SplitList(l.first("$KUBE_CONFIG_PATHS"))
}
