package engine_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/notify"
	"github.com/torq-env/torq/engine/notify/webhook"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store/storetest"
)

// neverCalled is for tests that look at the queue, and do not work it.
const neverCalled = "http://127.0.0.1:1/"

func (s *server) addWebhook(hook notify.WebhookRequest) {
	s.t.Helper()
	check(s.t, errOf(s.Notify.AddWebhook(s.t.Context(), alice, hook)))
}

// announced lists the messages that were ever queued, as their event and their grains.
func (s *server) announced() []string {
	s.t.Helper()
	db := storetest.SQL(s.t, s.database)
	defer db.Close()
	rows := must(db.Query(`SELECT json(args) FROM river_job WHERE kind = 'delivery' ORDER BY id`))(s.t)
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var text []byte
		var args struct{ Message webhook.Message }
		check(s.t, rows.Scan(&text))
		check(s.t, json.Unmarshal(text, &args))
		line := string(args.Message.Event)
		for _, g := range args.Message.Grains {
			line += " " + g.Name + " " + g.PlanDigest
		}
		lines = append(lines, line)
	}
	check(s.t, rows.Err())
	return lines
}

func TestEachTurnOfALifeIsAnnouncedOnce(t *testing.T) {
	s := parallelServer(t)
	s.addWebhook(notify.WebhookRequest{Name: "all", URL: neverCalled})
	env := s.launch(blueprintOf("", module("a", "", "auto-approve: false"), module("b", "", "auto-approve: false")))
	s.claim(grain.Deploy, "a").stopAtGate("a1")
	s.claim(grain.Deploy, "b").stopAtGate("b1")
	check(t, env.extend("1m"))
	check(t, env.approve("a", "a1"))
	s.claim(grain.Apply, "a").apply("thing").succeed(nil)
	check(t, env.approve("b", "b1"))
	s.claim(grain.Apply, "b").fail("no quota")
	env.retry(envs.Retry{})
	env.passGate("b", "b1")
	s.claim(grain.Apply, "b").apply("thing").succeed(nil)
	check(t, env.extend("1m"))
	env.tearDown("a")
	s.claim(grain.Destroy, "b").fail("in use")
	env.retry(envs.Retry{})
	s.destroy("b")
	s.pass(24 * time.Hour)
	equal(t, s.announced(), []string{
		"approval_needed a a1", "approval_needed b b1", "failed", "approval_needed b b1", "active", "teardown_failed", "ended",
	})
}

func TestOnlyTheSpacesSubscribersAreTold(t *testing.T) {
	s := parallelServer(t)
	check(t, s.Spaces.Create(t.Context(), alice, "other"))
	check(t, errOf(s.Notify.AddWebhook(t.Context(), alice.In("other"), notify.WebhookRequest{Name: "all", URL: neverCalled})))
	s.addWebhook(notify.WebhookRequest{Name: "some", URL: neverCalled, Events: []string{"teardown_failed", "drift", "ended"}})
	env := s.launch(single)
	s.claim(grain.Deploy, "app").fail("no quota")
	env.end(teardown.End{})
	equal(t, s.announced(), []string{"ended"})
}

func TestEachExpiryIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	for life, lead := range map[string]time.Duration{"2m": 30 * time.Second, "2h": 30 * time.Minute, "2w": 24 * time.Hour} {
		s := newServer(t)
		env := s.launch(single, func(l *envs.Launch) { l.Duration = life })
		s.deploy("app")
		s.addWebhook(notify.WebhookRequest{Name: "late", URL: neverCalled, Events: []string{"expiring_soon"}})
		left := func() time.Duration { return env.view().ExpiresAt.Sub(s.now()) }
		s.pass(left() - lead - time.Millisecond)
		equal(t, len(s.announced()), 0)
		s.restart(time.Millisecond)
		s.pass(0)
		equal(t, len(s.announced()), 1)
		s.pass(time.Second)
		check(t, env.extend("1m"))
		s.pass(time.Second)
		equal(t, len(s.announced()), 1)
		s.pass(left() - time.Second)
		equal(t, len(s.announced()), 2)

		// A warning that comes after the expiry is of no use.
		check(t, env.extend("1m"))
		s.pass(time.Hour)
		equal(t, len(s.announced()), 2)
	}
}

func TestDeliveryIsSignedAndOutlivesAFailureAndARestart(t *testing.T) {
	t.Parallel()
	const secret, path, password = "marker-of-the-secret", "/marker-of-the-path", "marker-of-the-input"
	type try struct {
		header http.Header
		body   []byte
	}
	tries, statuses := make(chan try, 10), make(chan int, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		tries <- try{header: r.Header, body: body}
		select {
		case status := <-statuses:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	defer receiver.Close()
	s := newServer(t, func(c *engine.Config) { c.PublicURL = "https://torq.test" })
	s.addWebhook(notify.WebhookRequest{Name: "ci", URL: receiver.URL + path, Secret: secret})
	env := s.launch(blueprintOf("inputs: {password: {sensitive: true}}", module("app", "")), withInput("password", `"`+password+`"`))
	s.deploy("app")

	s.restart(time.Minute)
	defer s.startRunning()()
	statuses <- http.StatusServiceUnavailable
	first, second := <-tries, <-tries
	equal(t, must(s.Notify.Webhooks(t.Context(), alice))(t)[0].LastError, "it answered 503 Service Unavailable")
	equal(t, s.sample("torq_delivery_failures_total"), 1)
	statuses <- http.StatusNoContent
	equal(t, string(second.body), string(first.body))

	var message webhook.Message
	check(t, json.Unmarshal(second.body, &message))
	equal(t, []string{string(message.Event), message.Environment.URL, first.header.Get("Webhook-Id"), second.header.Get("Webhook-Id")},
		[]string{"active", "https://torq.test/spaces/default/environments/" + env.id, message.ID, message.ID})
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(message.ID + "." + second.header.Get("Webhook-Timestamp") + "." + string(second.body)))
	equal(t, second.header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))

	stored := storetest.Contents(t, s.database)
	if !bytes.Contains(stored, []byte(env.id)) || bytes.Contains(append(stored, second.body...), []byte("marker-of-the")) {
		t.Error("a secret is in the message, or in the database")
	}
}

func TestDeliveryThatAStopCutsOffIsSentAgain(t *testing.T) {
	t.Parallel()
	ids := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		ids <- r.Header.Get("Webhook-Id")
		<-r.Context().Done()
	}))
	defer receiver.Close()
	s := newServer(t)
	s.addWebhook(notify.WebhookRequest{Name: "ci", URL: receiver.URL})
	s.launch(single).end(teardown.End{})
	stop := s.startRunning()
	first := <-ids
	stop()
	s.restart(0)
	defer s.startRunning()()
	equal(t, <-ids, first)
}

func TestBadWebhooksAreRefused(t *testing.T) {
	s := parallelServer(t)
	_, err := s.Notify.AddWebhook(t.Context(), alice, notify.WebhookRequest{Name: "a/b", URL: "ftp://marker", Format: "xml", Secret: "marker", Events: []string{"test"}})
	var fields []string
	for _, fieldErr := range fault.FieldErrors(err) {
		fields = append(fields, fieldErr.Field)
	}
	equal(t, fields, []string{"name", "url", "secret", "format", "events"})
	equal(t, strings.Contains(err.Error(), "marker"), false)

	hook := notify.WebhookRequest{Name: "ci", URL: neverCalled}
	s.addWebhook(hook)
	failsWith(t, errOf(s.Notify.AddWebhook(t.Context(), alice, hook)), fault.ErrRefused, "already")
	failsWith(t, s.Notify.RemoveWebhook(t.Context(), alice, "cd"), fault.ErrNotFound, "webhook list")
	developer := as("dev", access.Developer)
	for _, err := range []error{
		errOf(s.Notify.AddWebhook(t.Context(), developer, hook)), errOf(s.Notify.Webhooks(t.Context(), developer)),
		errOf(s.Notify.TestWebhook(t.Context(), developer, "ci")), s.Notify.RemoveWebhook(t.Context(), developer, "ci"),
	} {
		failsWith(t, err, fault.ErrForbidden)
	}
}
