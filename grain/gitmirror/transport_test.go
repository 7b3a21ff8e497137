package gitmirror_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
)

// inFrontOf puts a handler between a remote and its users.
func inFrontOf(t *testing.T, remote gitmirror.Remote, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) gitmirror.Remote {
	t.Helper()
	behind, err := url.Parse(remote.URL)
	must(t, err)
	next := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(front.Close)
	remote.URL = front.URL
	return remote
}

func TestHTTPFailuresNameTheMend(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(nil)
	good := gittest.ServeHTTPS(t).Remote(repo)
	plain := gittest.ServeHTTP(t).Remote(repo)
	for want, remote := range map[string]gitmirror.Remote{
		"the host refused the token": {URL: good.URL, CACert: good.CACert, Token: "expired-marker"},
		"the host wants a token":     {URL: good.URL, CACert: good.CACert},
		"unknown authority":          {URL: good.URL, Token: good.Token},
		"with a page": inFrontOf(t, plain, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			fmt.Fprint(w, "<html>Sign in</html>")
		}),
		"redirects without end": inFrontOf(t, plain, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		}),
		"answered 400 Bad Request": inFrontOf(t, plain, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusBadRequest)
			} else {
				next.ServeHTTP(w, r)
			}
		}),
		"try again: the host broke off": inFrontOf(t, plain, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost {
				w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
				fmt.Fprint(w, "0008NAK\n")
			} else {
				next.ServeHTTP(w, r)
			}
		}),
		"the host says: no *** [2J": inFrontOf(t, plain, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			said := "ERR no " + plain.Token + "\x1b[2J"
			fmt.Fprintf(w, "%04x%s", len(said)+4, said)
		}),
	} {
		expectFetchError(t, gittest.NewMirror(t), remote, gitmirror.Ref{}, want)
	}
}

func TestARedirectKeepsTheTokenAtItsHost(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit(nil)
	other := gittest.ServeHTTP(t)
	remote := inFrontOf(t, gittest.ServeHTTP(t).Remote(repo), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if rest, ok := strings.CutPrefix(r.RequestURI, "/renamed"); ok {
			http.Redirect(w, r, rest, http.StatusMovedPermanently)
		} else if rest, ok := strings.CutPrefix(r.RequestURI, "/moved"); ok {
			http.Redirect(w, r, other.Remote(repo).URL+rest, http.StatusMovedPermanently)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	expectCommit(t, gittest.NewMirror(t), gitmirror.Remote{URL: remote.URL + "/renamed", Token: remote.Token}, gitmirror.Ref{}, tip, "main")
	expectFetchError(t, gittest.NewMirror(t), gitmirror.Remote{URL: remote.URL + "/moved", Token: remote.Token}, gitmirror.Ref{}, "is given no token")
	if sent := other.Tokens(); len(sent) > 0 {
		t.Errorf("another port was sent %q", sent)
	}
}

// Azure DevOps refuses a client that does not ask for multi_ack.
func TestLaterFetchesUseMultiAckAndBringOnlyWhatIsNew(t *testing.T) {
	repo, m := gittest.New(t), gittest.NewMirror(t)
	remote := inFrontOf(t, gittest.ServeHTTP(t).Remote(repo), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte(" multi_ack")) {
			http.Error(w, "multi_ack is required", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
	noise := make([]byte, 100<<10)
	rand.Read(noise)
	for i := range 4 {
		expectCommit(t, m, remote, gitmirror.Ref{}, repo.Commit(files{"large": string(noise), "small": fmt.Sprint(i)}), "main")
	}
	size := 0
	for _, content := range filetest.ReadAll(t, m.Dir) {
		size += len(content)
	}
	if size > 2*len(noise) {
		t.Errorf("the mirror holds %d bytes", size)
	}
}

func TestABrokenDownloadLeavesNothingBehind(t *testing.T) {
	repo, m := gittest.New(t), gittest.NewMirror(t)
	tip := repo.Commit(files{"a": rand.Text()})
	good := gittest.ServeHTTP(t).Remote(repo)
	broken := inFrontOf(t, good, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		if next.ServeHTTP(whole, r); r.Method == http.MethodPost {
			whole.Body.Truncate(whole.Body.Len() - 40)
		}
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		_, _ = whole.Body.WriteTo(w)
	})
	expectFetchError(t, m, broken, gitmirror.Ref{}, "try again")
	if left := filetest.ReadAll(t, m.Dir); len(left) != 1 {
		t.Errorf("beside its lock, the mirror holds %d files", len(left)-1)
	}
	expectCommit(t, m, good, gitmirror.Ref{}, tip, "main")
}

func TestASilentHostEndsAtTheDeadline(t *testing.T) {
	// The kernel accepts connections that nobody ever reads.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	at := silent.Addr().String() + "/infra"
	for _, remote := range []gitmirror.Remote{{URL: "http://" + at}, {URL: "https://" + at}, {URL: "ssh://" + at, SSHKey: newKey(t, "")}} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := gittest.NewMirror(t).Fetch(ctx, remote, gitmirror.Ref{})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "did not answer in time") {
			t.Errorf("%s: got %v", remote.URL, err)
		}
	}
}

func TestHostKeys(t *testing.T) {
	repo, m := gittest.New(t), gittest.NewMirror(t)
	tip := repo.Commit(nil)
	known, stranger := gittest.ServeSSH(t).Remote(repo), gittest.ServeSSH(t).Remote(repo)
	with := func(lines string) gitmirror.Remote {
		return gitmirror.Remote{URL: known.URL, SSHKey: known.SSHKey, KnownHosts: lines}
	}
	host, _, _ := strings.Cut(known.KnownHosts, " ")
	_, strangersKey, _ := strings.Cut(stranger.KnownHosts, " ")
	gittest.NewTree(t)
	home := os.Getenv("HOME")

	first, err := m.Fetch(t.Context(), with(""), gitmirror.Ref{})
	if err != nil || !strings.HasPrefix(first.KnownHosts, host+" ") {
		t.Fatalf("got %+v, %v", first, err)
	}
	expectCommit(t, m, with(first.KnownHosts), gitmirror.Ref{}, tip, "main")
	expectFetchError(t, m, with(host+" "+strangersKey), gitmirror.Ref{}, "is not the one on record")
	expectFetchError(t, m, with(stranger.KnownHosts), gitmirror.Ref{}, "have no line for "+host)
	expectFetchError(t, m, with("@revoked "+known.KnownHosts+"\n"+known.KnownHosts), gitmirror.Ref{}, "revoked")

	gittest.Write(t, home, ".ssh/known_hosts=nonsense\n"+known.KnownHosts)
	expectCommit(t, m, with(""), gitmirror.Ref{}, tip, "main")
	gittest.Write(t, home, ".ssh/known_hosts="+host+" "+strangersKey)
	expectFetchError(t, m, with(""), gitmirror.Ref{}, "is not the one on record")

	gittest.Write(t, home, ".ssh/id_ed25519="+known.SSHKey)
	known.SSHKey = stranger.SSHKey
	expectFetchError(t, m, known, gitmirror.Ref{}, "the host refused the SSH key SHA256:")
}

func TestARedirectToPlainHTTPIsRefused(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(nil)
	plain := gittest.ServeHTTP(t)
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.Remote(repo).URL+"/info/refs?signed=MARKER", http.StatusFound))
	defer secure.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	_, err := gittest.NewMirror(t).Fetch(t.Context(), gitmirror.Remote{URL: secure.URL, CACert: string(certificate)}, gitmirror.Ref{})
	if err == nil || !strings.Contains(err.Error(), "from HTTPS to plain HTTP") || strings.Contains(err.Error(), "MARKER") {
		t.Errorf("got %v", err)
	}
}

func TestOddPathsAndSHA256Repositories(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit(nil)
	odd, sha256 := &gittest.Repo{Dir: t.TempDir() + "/it's 100%"}, &gittest.Repo{Dir: t.TempDir()}
	repo.Git("clone", "--bare", ".", odd.Dir)
	repo.Git("init", "--object-format=sha256", sha256.Dir)
	repo.Git("-C", sha256.Dir, "commit", "--allow-empty", "--message=One")
	gittest.Write(t, odd.Dir, "git-daemon-export-ok")
	gittest.Write(t, sha256.Dir, ".git/git-daemon-export-ok")
	odd.Dir = (&url.URL{Path: odd.Dir}).EscapedPath()
	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) {
		expectCommit(t, gittest.NewMirror(t), reach(odd), gitmirror.Ref{}, tip, "main")
		expectFetchError(t, gittest.NewMirror(t), reach(sha256), gitmirror.Ref{}, "names its objects by SHA-256")
	})
}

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
