package awsrole_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/awsrole"
	"github.com/torq-env/torq/grain/workspace"
)

var role = workspace.Role{ARN: "arn:aws:iam::123456789012:role/deploy", ExternalID: "knock", Session: "torq-test"}

// runWithSTS returns a run whose STS gives sessions that last this long, one after another, and then refuses.
func runWithSTS(t *testing.T, lives ...time.Duration) *workspace.Workspace {
	var calls atomic.Int32
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := int(calls.Add(1))
		if n > len(lives) || r.FormValue("ExternalId") != "knock" || !strings.Contains(r.Header.Get("Authorization"), "Credential=base/") {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not you</Message></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>key-%d</AccessKeyId><SecretAccessKey>secret-%[1]d</SecretAccessKey>
			<SessionToken>token-%[1]d</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			n, time.Now().Add(lives[n-1]).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(sts.Close)
	return workspace.New(grain.Run{}, t.TempDir(), []string{
		"AWS_ACCESS_KEY_ID=base", "AWS_SECRET_ACCESS_KEY=opens-nothing", "AWS_ENDPOINT_URL=" + sts.URL, "AWS_EC2_METADATA_DISABLED=true",
		"HOME=" + t.TempDir(),
	}, nil, nil)
}

// keyAt returns the key that the endpoint gives for a token, or else its status.
func keyAt(t *testing.T, address, token string) string {
	t.Helper()
	request := httptest.NewRequest(http.MethodGet, address, nil)
	request.RequestURI, request.Header = "", http.Header{"Authorization": {token}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var given struct{ AccessKeyID string }
	if json.NewDecoder(response.Body).Decode(&given) != nil {
		return response.Status
	}
	return given.AccessKeyID
}

func TestASessionIsRenewedBeforeItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		lives []time.Duration
		want  string
	}{
		"far from its end":   {[]time.Duration{time.Hour, time.Hour}, "key-1"},
		"near its end":       {[]time.Duration{10 * time.Minute, time.Hour, time.Hour}, "key-2"},
		"while STS refuses ": {[]time.Duration{10 * time.Minute}, "key-1"},
	} {
		w := runWithSTS(t, c.lives...)
		variables, stop, err := awsrole.Lend(t.Context(), w, role)
		if err != nil {
			t.Fatal(err)
		}
		address, token := variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"], variables["AWS_CONTAINER_AUTHORIZATION_TOKEN"]
		got := []string{keyAt(t, address, token), keyAt(t, address, token), keyAt(t, address, "")}
		stop()
		if got[0] != c.want || got[1] != c.want || got[2] != "401 Unauthorized" {
			t.Errorf("%s: got %q, want %s twice and then a refusal", name, got, c.want)
		}
		if number := strings.TrimPrefix(c.want, "key-"); w.Mask.Hide("secret-"+number+" token-"+number+" "+token) != "*** *** ***" {
			t.Errorf("%s: a secret is not masked", name)
		}
	}
}

func TestARefusalHasTheWordsOfAWS(t *testing.T) {
	_, _, err := awsrole.Lend(t.Context(), runWithSTS(t), role)
	if want := "log in to AWS: AssumeRole: not you (AccessDenied)"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
