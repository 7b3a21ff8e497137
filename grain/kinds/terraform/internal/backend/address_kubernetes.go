package backend

import (
	"cmp"
	"encoding/json"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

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
