package e2e

import (
	"context"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["verify-identity"] = verifyIdentityCommand }

// verifyIdentityCommand does what a cloud would: it finds the keys by the issuer's URL alone.
func verifyIdentityCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 2, "verify-identity ISSUER FILE")
	ctx := context.Background()
	provider, err := oidc.NewProvider(ctx, args[0])
	ts.Check(err)
	raw := ts.ReadFile(args[1])
	token, err := provider.Verifier(&oidc.Config{ClientID: "sts.amazonaws.com"}).Verify(ctx, raw)
	ts.Check(err)
	ts.Setenv("IDENTITY", raw)
	fmt.Fprintln(ts.Stdout(), token.Subject, token.Expiry.Sub(token.IssuedAt))
}
