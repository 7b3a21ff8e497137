package torque_test

import (
	"fmt"
	"testing"

	"github.com/torq-env/torq/grain/gittest"
)

func TestABitbucketRepositoryIsAddedWithItsTokenAlone(t *testing.T) {
	c, repo := newClient(t), gittest.New(t)
	repo.Commit(nil)
	remote := gittest.ServeHTTPAs(t, "x-token-auth", "ATCTT3x").Remote(repo)
	c.call(200, "POST "+space+"/repositories",
		fmt.Sprintf(`{"repository_name": "other", "repository_type": "bitbucket", "repository_url": %q, "access_token": %q}`, remote.URL, remote.Token))
}
