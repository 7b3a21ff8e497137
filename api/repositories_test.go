package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"testing"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain/gittest"
)

func TestAPushIsTakenFromEachKindOfHost(t *testing.T) {
	f, repo := newFixture(t), gittest.New(t)
	repo.Commit(nil)
	const body, key = `{"ref": "main"}`, "thirty-two bytes of a signing key"
	encode := base64.StdEncoding.EncodeToString
	secret := "whsec_" + encode([]byte(key))
	check(t, errOf(f.client.AddRepository(t.Context(), wire.RepositoryRequest{Name: "infra", URL: repo.Dir, WebhookSecret: secret})))
	sign := func(key, text string) []byte {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	for spoiled, want := range map[string]int{"": http.StatusAccepted, "x": http.StatusUnauthorized} {
		signature := "sha256=" + hex.EncodeToString(sign(secret, body+spoiled))
		for host, headers := range map[string][]string{
			"GitHub, Gitea": {"X-Hub-Signature-256", signature, "X-Hub-Signature", "sha1=0"},
			"Bitbucket":     {"X-Hub-Signature", signature},
			"GitLab":        {"X-Gitlab-Token", secret + spoiled},
			"GitLab, signed": {
				"webhook-id", "id", "webhook-timestamp", "17", "webhook-signature", "v1,old v1," + encode(sign(key, "id.17."+body+spoiled)),
			},
			"Azure DevOps": {"Authorization", "Basic " + encode([]byte("anyone:"+secret+spoiled))},
		} {
			reply := f.do(http.MethodPost, "/api/v1/spaces/default/repositories/infra/push", body, headers...)
			if reply.Body.Close(); reply.StatusCode != want {
				t.Errorf("%s: got %d, want %d", host, reply.StatusCode, want)
			}
		}
	}
}
