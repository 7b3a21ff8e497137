package session

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/internal/awslogin"
	"github.com/torq-env/torq/grain/internal/process"
)

// cloud plays STS, CloudFormation and S3. The account of the key KEY is account-of-KEY, but for what follows a dot.
type cloud struct {
	*httptest.Server
	mu sync.Mutex
	// calls are "HOST SERVICE KEY REGION".
	calls []string
}

var credentialScope = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/`)

func newCloud(t *testing.T, start func(http.Handler) *httptest.Server) *cloud {
	c := &cloud{}
	c.Server = start(c)
	t.Cleanup(c.Close)
	return c
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	action, result := r.FormValue("Action"), ""
	scope := append(credentialScope.FindStringSubmatch(r.Header.Get("Authorization")), "", "", "", "")
	key, region, service := scope[1], scope[2], scope[3]
	c.mu.Lock()
	c.calls = append(c.calls, strings.Join([]string{r.Host, service, key, region}, " "))
	c.mu.Unlock()
	switch {
	case action == "GetCallerIdentity":
		owner, _, _ := strings.Cut(key, ".")
		result = "<Account>account-of-" + owner + "</Account>"
	case strings.HasPrefix(action, "AssumeRole"):
		result = fmt.Sprintf("<Credentials><AccessKeyId>%s+%s</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>"+
			"<SessionToken>role-token</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>",
			key+r.FormValue("WebIdentityToken"), filepath.Base(r.FormValue("RoleArn")))
	case action == "" && strings.HasPrefix(r.URL.Path, "/public/") && key != "":
		w.WriteHeader(http.StatusForbidden)
		return
	case action == "" && strings.HasPrefix(r.URL.Path, "/far/") && region != "ap-south-1":
		w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
		w.WriteHeader(http.StatusMovedPermanently)
		return
	case action == "":
		fmt.Fprint(w, r.RequestURI)
		return
	}
	fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action, result)
}

func (c *cloud) seen() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// settingsOf writes files into the run's folder, which is also its home.
func settingsOf(t *testing.T, endpoint string, variables process.Environ, files map[string]string) Settings {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	environ := process.Environ{
		"HOME": dir, "PATH": os.Getenv("PATH"), "AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": endpoint,
		// A client that ignores the endpoint still gets no further than loopback.
		"HTTPS_PROXY": newCloud(t, httptest.NewServer).URL,
	}
	return Settings{Region: "eu-west-1", Environ: environ.With(variables), Dir: dir, Mask: func(...string) {}}
}

var keys = process.Environ{"AWS_ACCESS_KEY_ID": "run", "AWS_SECRET_ACCESS_KEY": "run-secret"}

func open(t *testing.T, settings Settings) *Session {
	t.Helper()
	s, err := Open(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func call(ctx context.Context, s *Session) error {
	_, err := s.CloudFormation.DescribeStacks(ctx, nil)
	return err
}

const printsKey = `#!/bin/sh
echo '{"Version": 1, "AccessKeyId": "'$WHO$(cat suffix)'", "SecretAccessKey": "printed-secret", "Expiration": "'$UNTIL'"}'`

func TestASessionHasTheRunsSettingsAndNoneOfTheAgents(t *testing.T) {
	agents := newCloud(t, httptest.NewServer)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "agent", "AWS_SECRET_ACCESS_KEY": "agent-secret", "AWS_SESSION_TOKEN": "agent-token", "AWS_PROFILE": "missing",
		"AWS_ENDPOINT_URL": agents.URL, "AWS_ENDPOINT_URL_CLOUDFORMATION": agents.URL, "HTTP_PROXY": agents.URL, "HTTPS_PROXY": agents.URL,
		"AWS_REGION": "us-east-2", "AWS_CA_BUNDLE": "/missing", "AWS_USE_FIPS_ENDPOINT": "true", "WHO": "agent",
	} {
		t.Setenv(name, value)
	}
	for name, c := range map[string]struct {
		variables   process.Environ
		files       map[string]string
		key, secret string
	}{
		"keys": {keys, nil, "run", "run-secret"},
		"a profile with a role": {process.Environ{"AWS_PROFILE": "work"}, map[string]string{
			".aws/config":      "[profile work]\nrole_arn = arn:aws:iam::123456789012:role/deployer\nsource_profile = base\nregion = us-west-2",
			".aws/credentials": "[base]\naws_access_key_id = base\naws_secret_access_key = base-secret",
		}, "base+deployer", "role-token"},
		"web identity": {
			process.Environ{"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/deployer", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"},
			map[string]string{"token": "identity"}, "identity+deployer", "role-secret",
		},
		"a process": {
			process.Environ{"AWS_CONFIG_FILE": "elsewhere", "WHO": "run", "UNTIL": "2100-01-01T00:00:00Z"},
			map[string]string{"elsewhere": "[default]\ncredential_process = ./print", "print": printsKey, "suffix": ""}, "run", "printed-secret",
		},
	} {
		t.Run(name, func(t *testing.T) {
			own := newCloud(t, httptest.NewServer)
			settings, masked := settingsOf(t, own.URL, c.variables, c.files), []string{}
			settings.Mask = func(secrets ...string) { masked = append(masked, secrets...) }
			s := open(t, settings)
			err := call(t.Context(), s)
			if want := own.Listener.Addr().String() + " cloudformation " + c.key + " eu-west-1"; err != nil || !slices.Contains(own.seen(), want) {
				t.Errorf("%v; want the call %q among %q", err, want, own.seen())
			}
			if s.Account != "account-of-"+c.key || !slices.Contains(masked, c.secret) {
				t.Errorf("the account is %s, and %q are masked", s.Account, masked)
			}
		})
	}
	_, err := Open(t.Context(), settingsOf(t, newCloud(t, httptest.NewServer).URL, nil, nil))
	if err == nil || !strings.Contains(err.Error(), "found no AWS credentials; name one") || awslogin.IsTransient(err) {
		t.Errorf("a run without credentials got %v", err)
	}
	if calls := agents.seen(); len(calls) > 0 {
		t.Errorf("the agent's endpoint got %q", calls)
	}
}

func TestTheRunsProxyAndCertificatesAreUsed(t *testing.T) {
	proxy := newCloud(t, httptest.NewServer)
	s := open(t, settingsOf(t, "http://aws.test", keys.With(process.Environ{"http_proxy": proxy.URL}), nil))
	if err := call(t.Context(), s); err != nil || !slices.Contains(proxy.seen(), "aws.test cloudformation run eu-west-1") {
		t.Errorf("%v; the proxy got %q", err, proxy.seen())
	}
	secure := newCloud(t, httptest.NewTLSServer)
	files := map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))}
	if err := call(t.Context(), open(t, settingsOf(t, secure.URL, keys.With(process.Environ{"AWS_CA_BUNDLE": "ca.pem"}), files))); err != nil {
		t.Error(err)
	}
}

func TestExpiredCredentialsAreRenewedInTheSameAccountOnly(t *testing.T) {
	own := newCloud(t, httptest.NewServer)
	settings := settingsOf(t, own.URL, process.Environ{"WHO": "run", "UNTIL": "2020-01-01T00:00:00Z"},
		map[string]string{".aws/config": "[default]\ncredential_process = ./print", "print": printsKey, "suffix": ".first"})
	s := open(t, settings)
	callAs := func(suffix string) error {
		if err := os.WriteFile(filepath.Join(settings.Dir, "suffix"), []byte(suffix), 0o600); err != nil {
			t.Fatal(err)
		}
		return call(t.Context(), s)
	}
	if first, second := callAs(".first"), callAs(".second"); first != nil || second != nil ||
		!slices.Contains(own.seen(), own.Listener.Addr().String()+" cloudformation run.second eu-west-1") {
		t.Errorf("%v, %v: %q", first, second, own.seen())
	}
	if err := callAs("-other"); err == nil || !strings.Contains(err.Error(), "account account-of-run-other, not account-of-run") {
		t.Errorf("got %v", err)
	}
}

func TestWhatACredentialProcessPrintsIsNotQuoted(t *testing.T) {
	_, err := Open(t.Context(), settingsOf(t, newCloud(t, httptest.NewServer).URL, nil, map[string]string{
		".aws/config": "[default]\ncredential_process = ./print", "print": "#!/bin/sh\necho hunter2; echo please log in >&2",
	}))
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "please log in") {
		t.Errorf("got %v", err)
	}
}

func TestObjectsAreReadFromTheirRegionAndPublicOnesUnsigned(t *testing.T) {
	storage := newCloud(t, httptest.NewServer)
	s := open(t, settingsOf(t, newCloud(t, httptest.NewServer).URL, keys.With(process.Environ{"AWS_ENDPOINT_URL_S3": storage.URL}), nil))
	for object, want := range map[Object]string{
		{"us-east-1", "far", "a b/é+.yaml", "v/1"}: "/far/a%20b/%C3%A9%2B.yaml?versionId=v%2F1 in ap-south-1",
		{"us-east-1", "public", "a.yaml", ""}:      "/public/a.yaml in us-east-1",
	} {
		if content, err := s.Get(t.Context(), &object); err != nil || string(content)+" in "+object.Region != want {
			t.Errorf("got %s in %s, %v; want %s", content, object.Region, err, want)
		}
	}
	if len(storage.seen()) != 4 {
		t.Errorf("S3 got %q", storage.seen())
	}
}

func TestAddressesInS3(t *testing.T) {
	for address, want := range map[string]string{
		"https://b.s3.amazonaws.com/dir/a+b.yaml":                     "https://s3.us-east-1.amazonaws.com/b/dir/a%20b.yaml",
		"https://b.s3.amazonaws.com/a+b%2Bc.yaml":                     "https://s3.us-east-1.amazonaws.com/b/a%20b%2Bc.yaml",
		"https://s3-eu-west-1.amazonaws.com/b/a.yaml?versionId=7":     "https://s3.eu-west-1.amazonaws.com/b/a.yaml?versionId=7",
		"https://s3-logs.team.s3.dualstack.us-west-2.amazonaws.com/a": "https://s3.us-west-2.amazonaws.com/s3-logs.team/a",
		"https://s3-external-1.amazonaws.com/b/a":                     "https://s3.us-east-1.amazonaws.com/b/a",
		"https://b.s3.cn-north-1.amazonaws.com.cn/a":                  "https://s3.cn-north-1.amazonaws.com.cn/b/a",
		"https://b.s3.amazonaws.com.example.test/a":                   "b.s3.amazonaws.com.example.test is not a host of S3",
		"https://s3.amazonaws.com/b":                                  "the address names no file in its bucket",
	} {
		var got string
		object, err := ParseAddress(address)
		if err == nil {
			got, err = object.URL(t.Context())
		}
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
