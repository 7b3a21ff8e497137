package kubeconfig

import (
	"slices"
	"strings"
	"testing"
)

const two = `apiVersion: v1
kind: Config
current-context: dev
contexts:
  - {name: dev, context: {cluster: one, user: dev, namespace: web}}
  - {name: prod, context: {cluster: one, user: prod}}
clusters:
  - name: one
    cluster: {server: "https://one.test", certificate-authority-data: Q0E=, proxy-url: "http://me:marker-proxy@proxy.test"}
users:
  - name: dev
    user: {token: marker-token, client-certificate-data: Q0VSVA==, client-key-data: bWFya2VyLWtleQ==}
  - name: prod
    user:
      username: admin
      password: marker-password
      auth-provider: {name: oidc, config: {client-id: torq, refresh-token: marker-refresh, token-key: "{.token}"}}
      exec:
        command: kubelogin
        args: [get-token, login, --client-secret, marker-flag, --oidc-client-secret=marker-joined, --region, north]
        env: [{name: AWS_PROFILE, value: prod}, {name: AWS_SECRET_ACCESS_KEY, value: marker-variable}]
`

func TestSecretsAreTokensAndKeysAndNothingElse(t *testing.T) {
	want := strings.Fields(`bWFya2VyLWtleQ== marker-flag marker-joined marker-key marker-password marker-proxy marker-refresh
		marker-token marker-variable`)
	selected, _ := Select(two, "")
	for _, text := range []string{two, "\ufeff" + strings.ReplaceAll(two, "\n", "\r\n"), selected} {
		if got := Secrets(text); !slices.Equal(got, want) {
			t.Errorf("got %q of\n%s", got, text)
		}
	}
}

func TestSelect(t *testing.T) {
	for _, tt := range []struct{ old, new, context, want string }{
		{want: `"current-context":"dev"`},
		{want: `"certificate-authority-data":"Q0E="`},
		{context: "prod", want: `"current-context":"prod"`},
		{old: "command: kubelogin", new: "command: ./marker", want: `"current-context":"dev"`},
		{old: "current-context: dev\ncontexts:\n  - {name: dev,", new: "contexts:\n#", want: `"current-context":"prod"`},

		{context: "marker", want: "no context of the chosen name"},
		{old: "current-context: dev", want: "several contexts and no current one"},
		{old: two, new: "/home/marker/.kube/config", want: "not its path"},
		{old: two, new: "kind: marker", want: "has no contexts"},
		{old: two, want: "has no contexts"},
		{old: "{token: marker-token,", new: "{token: [marker-token],", want: "cannot be read at line 12"},
		{old: "- name: one", new: "- name: marker", want: "lacks its context's cluster"},
		{old: "user: dev", new: "user: marker", want: "lacks its context's user"},
		{old: "client-key-data", new: "client-key", want: "author's disk, which a run does not have; give what `kubectl config view --flatten --minify`"},
		{old: "certificate-authority-data", new: "certificate-authority", want: "author's disk"},
		{old: "{token:", new: "{tokenFile:", want: "has a tokenFile"},
		{old: "command: kubelogin", new: "command: ./marker", context: "prod", want: "from its own folder"},
		{old: "marker-token", new: "REDACTED", want: "left the secrets out"},
	} {
		got, err := Select(strings.Replace(two, tt.old, tt.new, 1), tt.context)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) || strings.Contains(got, "\n") || err != nil && strings.Contains(got, "marker") {
			t.Errorf("%q for %q: got %s\nwant %s", tt.new, tt.old, got, tt.want)
		}
	}
}

func TestForToken(t *testing.T) {
	text := ForToken("https://one.test", `a"token`, "CA", "web")
	selected, err := Select(text, "")
	if err != nil || !slices.Equal(Secrets(text), []string{`a"token`}) {
		t.Fatalf("%s: %v, with the secrets %q", text, err, Secrets(text))
	}
	for _, want := range []string{`"namespace":"web"`, `{"certificate-authority-data":"Q0E=","server":"https://one.test"}`} {
		if !strings.Contains(selected, want) {
			t.Errorf("%s lacks %s", selected, want)
		}
	}
}
