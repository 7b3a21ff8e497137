package web_test

import (
	"testing"

	"github.com/torq-env/torq/web/internal/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }
