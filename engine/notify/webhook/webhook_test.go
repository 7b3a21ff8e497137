package webhook

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// The values are those with which the libraries of Standard Webhooks test themselves.
func TestSignatureIsStandard(t *testing.T) {
	key, err := Key("whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	got := sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if err != nil || got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestUsersTextStaysTextInSlack(t *testing.T) {
	const sly = "<!channel> @here <https://example.com|*click*> &"
	for _, event := range Events {
		body, err := Message{Event: event, Space: sly, Grains: []Grain{{Name: strings.Repeat("&", 4000)}}, Environment: Environment{
			Name: sly, Blueprint: sly, Owner: sly, Reason: sly, URL: "https://torq.test/spaces/a/environments/b",
		}}.body(Slack)
		var got slackMessage
		if err != nil || json.Unmarshal(body, &got) != nil || len(got.Blocks) != 2 || headlines[event] == "" {
			t.Fatalf("%s: %s, %v", event, body, err)
		}
		const link = "<https://torq.test/spaces/a/environments/b|Open it in torq>"
		text := got.Blocks[0].Text
		if text.Type != "plain_text" || strings.ContainsAny(text.Text, "<>") || !strings.HasPrefix(text.Text, "&lt;!channel&gt; @here") || len(text.Text) > 3000 {
			t.Errorf("%s: the text is %+v", event, text)
		}
		if got.Blocks[1].Text.Text != link || got.Text != "An environment "+headlines[event]+". "+link {
			t.Errorf("%s: the markup is %q and %q", event, got.Text, got.Blocks[1].Text.Text)
		}
	}
}

func TestFailuresSayWhyAndHideTheURL(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/marker/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/marker/broken":
			http.Error(w, "marker", http.StatusBadGateway)
		case "/marker/cut":
			panic(http.ErrAbortHandler)
		default:
			t.Errorf("%s was called", r.URL)
		}
	})
	plain, untrusted, closed := httptest.NewServer(handler), httptest.NewTLSServer(handler), httptest.NewServer(handler)
	defer plain.Close()
	defer untrusted.Close()
	closed.Close()
	for url, want := range map[string]string{
		plain.URL + "/marker/moved": "307, and torq follows no redirect", plain.URL + "/marker/broken": "502 Bad Gateway",
		plain.URL + "/marker/cut": "no HTTP reply", untrusted.URL + "/marker": "certificate", closed.URL + "/marker": "connection refused",
	} {
		err := Receiver{URL: url, Secret: NewSecret()}.Send(t.Context(), Message{}, time.Now())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestSilentReceiverTimesOut(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	client.Timeout = time.Millisecond
	defer func() { client.Timeout = timeout }()
	err := Receiver{URL: silent.URL, Secret: NewSecret()}.Send(t.Context(), Message{}, time.Now())
	if err == nil || !strings.Contains(err.Error(), "did not answer") {
		t.Errorf("got %v", err)
	}
}
