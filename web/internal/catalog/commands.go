package catalog

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/web/internal/inputs"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

const continued = " \\\n  "

// commands are the POSIX shell equivalents of the launch form.
type commands struct {
	torq, curl string
	// variables are where they read the sensitive inputs from.
	variables []string
}

func commandsFor(r *site.Request, b catalog.Blueprint, form url.Values) (c commands) {
	// An invalid form gives commands that are refused in the same way.
	request, _ := requestOf(b, form)
	origin, space := r.Origin(), r.Caller.Space
	flags := []string{"--space " + ui.ShellWord(space) + " --repo " + ui.ShellWord(b.Repository)}
	// With an address, the CLI would not use the local server's token.
	if !r.Local() {
		flags = slices.Insert(flags, 0, "--url "+ui.ShellWord(origin))
	}
	body := []string{member("blueprint", string(inputs.AsJSON(b.Name))), member("repository", string(inputs.AsJSON(b.Repository)))}
	for _, option := range [][2]string{{"name", request.Name}, {"duration", request.Duration}} {
		if name, value := option[0], option[1]; value != "" {
			flags, body = append(flags, "--"+name+" "+ui.ShellWord(value)), append(body, member(name, string(inputs.AsJSON(value))))
		}
	}
	if request.NoExpiry {
		flags, body = append(flags, "--no-expiry"), append(body, member("no_expiry", "true"))
	}
	var answers []string
	for _, input := range b.Inputs {
		switch answer := request.Inputs[input.Name]; {
		case input.Sensitive && (answer != nil || input.Required):
			variable := c.addVariable(input.Name)
			flags = append(flags, "-i "+ui.ShellWord(input.Name+"=")+`"${`+variable+`:?}"`)
			answers = append(answers, member(input.Name, "env."+variable))
		case answer != nil:
			flags = append(flags, "-i "+ui.ShellWord(input.Name+"="+grain.Value{JSON: answer}.Text()))
			answers = append(answers, member(input.Name, string(answer)))
		}
	}
	if answers != nil {
		body = append(body, member("inputs", object(answers)))
	}

	c.torq = "torq env start " + ui.ShellWord(b.Name) + continued + strings.Join(flags, continued)
	if strings.HasPrefix(b.Name, "-") {
		c.torq = "torq env start " + strings.Join(flags, continued) + " -- " + ui.ShellWord(b.Name)
	}
	c.curl = "curl " + ui.ShellWord(origin+"/api/v1/spaces/"+url.PathEscape(space)+"/environments") + continued +
		`-H "Authorization: Bearer $TORQ_TOKEN"` + continued + "-H 'Content-Type: application/json'" + continued
	if c.variables == nil {
		c.curl += "-d " + ui.ShellWord(object(body))
	} else {
		// A shell cannot quote a variable as JSON.
		c.curl = "jq -n " + ui.ShellWord(object(body)) + " |\n" + c.curl + "-d @-"
	}
	return c
}

func member(name, value string) string { return string(inputs.AsJSON(name)) + ": " + value }

func object(members []string) string { return "{" + strings.Join(members, ", ") + "}" }

var unfitForVariable = regexp.MustCompile(`\W`)

func (c *commands) addVariable(input string) string {
	variable := "INPUT_" + strings.ToUpper(unfitForVariable.ReplaceAllString(input, "_"))
	for slices.Contains(c.variables, variable) {
		variable += "_"
	}
	c.variables = append(c.variables, variable)
	return variable
}
