package gitmirror_test

import (
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
)

func TestATokenIsSentAsItsHostWantsIt(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit(files{"a": "1"})
	for prefix, user := range map[string]string{
		"ATCTT3x": "x-token-auth", "ATATT3x": "x-bitbucket-api-token-auth", "BBDC-": "", "glcbt-": "gitlab-ci-token", "ghs_": "x-access-token",
	} {
		remote := gittest.ServeHTTPAs(t, user, prefix).Remote(repo)
		expectCommit(t, gittest.NewMirror(t), remote, gitmirror.Ref{}, tip, "main")
		remote.Username = "given"
		expectFetchError(t, gittest.NewMirror(t), remote, gitmirror.Ref{}, "refused the token")
	}
	for address, want := range map[string]string{"https://Bitbucket.org/team/a.git": "x-token-auth", "https://bitbucket.org.example.test/a": "x-access-token"} {
		if got := (gitmirror.Remote{URL: address, Token: "other"}).TokenUser(); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
