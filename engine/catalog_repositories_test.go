package engine_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/egress"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

func (s *server) repositories() []catalog.Repository {
	s.t.Helper()
	return must(s.Catalog.Repositories(s.t.Context(), alice))(s.t)
}

func TestARepositoryThatCannotBeReadIsNotAdded(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	s.connect("taken", repo)
	mirrors := must(filepath.Glob(filepath.Join(s.config.Mirrors, "*")))(t)
	remote := gittest.ServeHTTP(t).Remote(repo)
	remote.Token = "wrong-token"
	add := func(to catalog.Connection) error { return errOf(s.Catalog.AddRepository(t.Context(), alice, to)) }
	unread := add(infraAt(remote))
	failsWith(t, unread, fault.ErrRefused, "token")
	equal(t, strings.Count(unread.Error(), remote.URL), 1)
	failsWith(t, add(catalog.Connection{Name: "infra", URL: repo.Dir, Branch: "nope"}), fault.ErrRefused, "nope")
	failsWith(t, add(catalog.Connection{Name: "taken", URL: repo.Dir}), fault.ErrRefused, "already")
	failsWith(t, add(catalog.Connection{Name: "a/b", URL: repo.Dir}), fault.ErrInvalid, "name")
	failsWith(t, add(catalog.Connection{Name: "infra", URL: "ftp://127.0.0.1/x"}), fault.ErrInvalid)
	failsWith(t, add(catalog.Connection{Name: "infra", URL: "file://" + mirrors[0]}), fault.ErrInvalid, "server's own copy")
	equal(t, len(s.repositories()), 1)
}

func TestCredentialsDoNotFollowARepositoryToAnotherHost(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	remote, elsewhere := gittest.ServeHTTP(t).Remote(repo), gittest.ServeHTTP(t)
	check(t, errOf(s.Catalog.AddRepository(t.Context(), alice, infraAt(remote))))
	failsWith(t, errOf(s.Catalog.ChangeRepository(t.Context(), alice, catalog.Connection{Name: "infra", URL: elsewhere.Remote(repo).URL})), fault.ErrRefused)
	equal(t, slices.Contains(elsewhere.Tokens(), remote.Token), false)
	equal(t, s.repositories()[0].URL, remote.URL)
}

func TestARepositoryOverSSHKeepsTheFirstHostKey(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", map[string]string{"blueprints/web.yaml": blueprintOf("", from("app", "", "path: module, use-store-credentials: true"))})
	remote := gittest.ServeSSH(t).Remote(repo)
	remote.KnownHosts = ""
	equal(t, must(s.Catalog.AddRepository(t.Context(), alice, infraAt(remote)))(t).Credentials, "ssh-key")
	s.start(alice, envs.Launch{Blueprint: "web"})
	contains(t, s.claim(grain.Deploy, "app").GitAccess.KnownHosts, "127.0.0.1")
}

func TestAFailedSyncKeepsTheCatalogAndSaysWhy(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newInfra("v1", map[string]string{"blueprints/web.yaml": single})
	check(t, os.Rename(repo.Dir, repo.Dir+"-away"))
	failsWith(t, s.sync(), fault.ErrRefused, "stays as it was")
	equal(t, s.repositories()[0].SyncError != "", true)
	s.start(alice, envs.Launch{Blueprint: "web"})

	check(t, os.Rename(repo.Dir+"-away", repo.Dir))
	repo.Git("mv", "blueprints/web.yaml", "blueprints/site.yaml")
	repo.Commit(nil)
	check(t, os.RemoveAll(s.config.Mirrors))
	check(t, s.sync())
	equal(t, s.repositories()[0].SyncError, "")
	catalog := s.catalog()
	equal(t, fmt.Sprint(len(catalog), catalog[0].Name), "1site")
}

func TestATimerSyncsAndPrunesOnlyWhatNothingNeeds(t *testing.T) {
	s := parallelServer(t, func(c *engine.Config) { c.SyncEvery = 50 * time.Millisecond })
	repo, _ := s.newInfra("launched", map[string]string{"blueprints/web.yaml": single})
	launched := s.start(alice, envs.Launch{Blueprint: "web", NoExpiry: true})
	for _, version := range []string{"passed over", "head"} {
		commit := repo.Commit(map[string]string{"module/main.tf": version})
		s.inBackground(func() bool { return s.repositories()[0].Commit == commit })
	}
	db := storetest.SQL(t, s.database)
	count := func() (commits int) {
		check(t, db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM snapshots WHERE digest NOT IN (SELECT digest FROM uploads)`).Scan(&commits))
		return commits
	}
	equal(t, count(), 3)
	s.jump(25 * time.Hour)
	s.inBackground(func() bool { return count() == 2 })
	equal(t, s.claim(grain.Deploy, "app").version(), "launched")
	launched.is("launching: app=running")
	s.start(alice, envs.Launch{Blueprint: "web"})
	equal(t, s.claim(grain.Deploy, "app").version(), "head")
}

func TestOnlyASignedPushSyncs(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	secret := s.connect("infra", repo).WebhookSecret
	equal(t, s.repositories()[0].WebhookSecret, "")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("{}"))
	signature := fmt.Sprintf("sha256=%x", mac.Sum(nil))
	push := func(name, body string, p catalog.Push) error {
		p.Body = strings.NewReader(body)
		return s.Catalog.ReceivePush(t.Context(), "default", name, p)
	}
	for _, err := range []error{
		push("infra", "{}", catalog.Push{}), push("infra", "{ }", catalog.Push{Signature: signature}),
		push("infra", "{}", catalog.Push{Token: secret + "x"}), push("other", "{}", catalog.Push{Token: secret}),
	} {
		failsWith(t, err, fault.ErrUnknownCaller, "webhook secret")
	}

	// The round at the start is over once it has moved the time of the last sync, and the next is minutes away.
	s.jump(time.Second)
	good, commit := []catalog.Push{{Signature: signature}, {Token: secret}}, s.repositories()[0].Commit
	s.inBackground(func() bool {
		if now := s.repositories()[0]; now.SyncedAt.Equal(epoch) || now.Commit != commit {
			return false
		} else if len(good) == 0 {
			return true
		}
		commit = repo.Commit(map[string]string{"module/main.tf": commit})
		check(t, push("infra", "{}", good[0]))
		good = good[1:]
		return false
	})
}

// Nothing is dialled: each address is refused as it is written.
func TestGitAddressesAreCheckedBeforeAnyConnection(t *testing.T) {
	t.Parallel()
	for address, barred := range map[string]bool{
		"http://169.254.0.1/a.git": true, "https://[fe80::1]/a.git": true, "git@169.254.0.1:a.git": true, "https://git.example.com/a.git": false, "http://10.0.0.1/a.git": false,
	} {
		equal(t, errors.Is(gitmirror.CheckRemote(gitmirror.Remote{URL: address}), egress.ErrBarred), barred)
	}
	plain := store.Repository{URL: "http://git.example.com/a.git", Secrets: store.RepositorySecrets{Token: "marker"}}
	contains(t, fmt.Sprint(errOf(sources.RemoteOf(plain))), "plain HTTP", "--git-insecure-http")
	allowed, local, secure, open := plain, plain, plain, plain
	allowed.Secrets.InsecureHTTP, local.URL, secure.URL, open.Secrets.Token = true, "http://localhost:3000/a.git", "https://git.example.com/a.git", ""
	for _, repository := range []store.Repository{allowed, local, secure, open} {
		equal(t, must(sources.RemoteOf(repository))(t).Token, repository.Secrets.Token)
	}
}

func TestARepositorysSettingsCanBeCleared(t *testing.T) {
	s := parallelServer(t)
	repo, _ := s.newRepo("v1", nil)
	repo.Git("branch", "next")
	to := infraAt(gittest.ServeHTTP(t).Remote(repo))
	to.Branch, to.Secrets.InsecureHTTP = "next", true
	equal(t, must(s.Catalog.AddRepository(t.Context(), alice, to))(t).Settings, []string{"branch", "token"})
	without := func(names ...string) (catalog.Repository, error) {
		return s.Catalog.ChangeRepository(t.Context(), alice, catalog.Connection{Name: "infra", Clear: names})
	}
	cleared := must(without("branch", "insecure_http"))(t)
	equal(t, fmt.Sprint(cleared.Branch, cleared.Settings, cleared.InsecureHTTP), "main[token] false")
	equal(t, s.auditDetails(access.AuditFilter{})[0], "repository_changed infra branch: next → none; insecure_http: true → false")
	failsWith(t, errOf(without("token")), fault.ErrRefused, "the host wants a token")
	failsWith(t, errOf(without("url")), fault.ErrInvalid, "nothing to clear")
}

func TestAHostThatHangsHoldsUpNoNewAddress(t *testing.T) {
	s := parallelServer(t)
	repo, commit := s.newRepo("v1", nil)
	remote := gittest.ServeHTTP(t).Remote(repo)
	behind := must(url.Parse(strings.TrimSuffix(remote.URL, repo.Dir)))(t)
	var hangs atomic.Bool
	hanging := make(chan struct{}, 1)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hangs.Load() {
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
			return
		}
		hanging <- struct{}{}
		<-r.Context().Done()
	}))
	defer front.Close()
	remote.URL = front.URL + repo.Dir
	check(t, errOf(s.Catalog.AddRepository(t.Context(), alice, infraAt(remote))))

	hangs.Store(true)
	synced := make(chan error)
	go func() { synced <- s.sync() }()
	<-hanging
	equal(t, must(s.Catalog.ChangeRepository(t.Context(), alice, catalog.Connection{Name: "infra", URL: "file://" + repo.Dir}))(t).Commit, commit)
	check(t, <-synced)
	equal(t, s.repositories()[0].SyncError, "")
}
