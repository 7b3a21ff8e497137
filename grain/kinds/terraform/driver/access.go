package driver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/plan"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
	"github.com/torq-env/torq/grain/workspace"
)

// In the wrong cloud account every resource looks deleted, and Terraform silently drops it from the state. So before a
// run believes that, it compares its credentials and settings with those of the last apply.

// accountFiles also select an account. The first variable that is set gives the paths, and inHome is the default.
var accountFiles = []struct{ variables, inHome string }{
	{"AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"},
	{"AWS_CONFIG_FILE", ".aws/config"},
	{"GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json"},
	{"", ".azure/azureProfile.json"},
	{"KUBE_CONFIG_PATHS KUBE_CONFIG_PATH KUBECONFIG", ".kube/config"},
}

// addAccess records a setting's digest. It ignores the run's folder in paths, since that differs between agents.
func (r *run) addAccess(name, value string) {
	sum := sha256.Sum256([]byte(name + "=" + strings.ReplaceAll(value, r.Dir, "")))
	r.access[name] = hex.EncodeToString(sum[:8])
}

func (r *run) digestAccess() {
	r.access = grain.Access{}
	for name, value := range r.BaseEnviron {
		if !grain.Incidental(name) {
			r.addAccess(name, value)
		}
	}
	if role, has := r.Spec.EnvVars[grain.RoleARNVariable]; has {
		r.addAccess("the role in authentication", role.Text())
	}
	// A plan shows only where these are read from, and not their values.
	for _, override := range terraform.ProviderOverrides(r.Spec) {
		block := strings.TrimSuffix(override.Name+"."+override.Attributes["alias"].Text(), ".")
		for name, value := range override.Attributes {
			if !plan.OnlyLabels(name) {
				r.addAccess(name+" in the provider-overrides of "+block, value.Text())
			}
		}
	}
	for _, file := range accountFiles {
		name, paths := "~/"+file.inHome, filepath.Join(r.BaseEnviron["HOME"], file.inHome)
		for _, variable := range slices.Backward(strings.Fields(file.variables)) {
			if r.BaseEnviron[variable] != "" {
				name, paths = "the file in "+variable, r.BaseEnviron[variable]
			}
		}
		var content []byte
		for _, path := range filepath.SplitList(paths) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				text, _ := os.ReadFile(path)
				content = append(content, text...)
			}
		}
		if content != nil {
			r.addAccess(name, string(content))
		}
	}
}

// accessChanges says how the run's access differs from that of the last apply, or is empty.
func (r *run) accessChanges() string {
	if r.Access == nil {
		return "the credentials and settings of its last apply are not on record"
	} else if changed := r.Access.Changes(r.access); len(changed) > 0 {
		return "these differ from its last apply: " + workspace.SomeOf(changed)
	}
	return ""
}

// checkVanished stops a plan that finds all of a provider's resources gone, unless it is sure to have looked in the right place.
func (r *run) checkVanished() error {
	found, vanished := r.planned.review.Refreshed(r.work.state.Instances)
	switch warning := r.accountWarning(found, vanished); {
	case warning != "" && r.Action.Inspects():
		r.planned.text = "Warning: " + warning + ".\n\n" + r.planned.text
	case warning != "":
		return refuseAccount(warning)
	case len(vanished) > 0 && r.Action == grain.Destroy:
		r.Warn("the refresh did not find " + workspace.SomeOf(addresses(vanished)) + ", which had already gone")
	case len(vanished) > 0 && !r.Action.Inspects():
		// The grain keeps its warnings, so this one must stay true once the resource is back.
		r.Warn("before an apply, the refresh did not find " + workspace.SomeOf(addresses(vanished)) + ", which something else had deleted")
	}
	return nil
}

// accountWarning says why the refresh may have looked in another account, or is empty.
func (r *run) accountWarning(found, vanished []grain.Resource) string {
	gone, changes := map[string][]grain.Resource{}, r.accessChanges()
	for _, resource := range vanished {
		gone[resource.Provider] = append(gone[resource.Provider], resource)
	}
	for _, resource := range found {
		delete(gone, resource.Provider)
	}
	for _, provider := range slices.Sorted(maps.Keys(gone)) {
		if changes != "" && !r.AlreadyGone && r.hasAccounts(provider) {
			return fmt.Sprintf("the refresh finds none of the grain's resources of the provider %s (%s), and %s. They may be in another account",
				providerName.ReplaceAllString(provider, "$1$2"), workspace.SomeOf(addresses(gone[provider])), changes)
		}
	}
	return ""
}

func refuseAccount(warning string) error {
	return fmt.Errorf("%s, so nothing was changed and the state is kept. Put those back, in the credential, on the agent "+
		"or in the shell with --refresh-env. Or, if the resources are really gone, say so with --already-gone", warning)
}

// checkApprovedAccount refreshes if the credentials have changed since the plan, since an apply does not refresh.
func (r *run) checkApprovedAccount(ctx context.Context, call *standin.Call) error {
	planned, _ := r.planned.review.Refreshed(r.work.state.Instances)
	if r.Action != grain.Apply || r.AlreadyGone || r.bundle.Access == nil || len(planned) == 0 || len(r.bundle.Access.Changes(r.access)) == 0 {
		return nil
	}
	r.Note("the credentials or settings have changed since the plan, so torq first makes sure that they lead to the same account")
	file := filepath.Join(r.Dir, "refresh.tfplan")
	args := standin.ParseFlags(r.savedVariables()...).Args("plan", "-no-color", "-refresh-only", "-lock=false", "-var-file="+r.inputsFile(), "-out="+file)
	if _, err := r.output(ctx, call, r.Program(args...)); err != nil {
		return err
	}
	shown, err := r.output(ctx, call, r.ownCommand("show", "-json", file))
	if err != nil {
		return err
	}
	review, err := plan.Read(fromJSON(shown))
	if err != nil {
		return err
	} else if warning := r.accountWarning(review.Refreshed(planned)); warning != "" {
		return refuseAccount(warning)
	}
	return nil
}

// providerName finds the name and the alias in the address of a provider's configuration.
var providerName = regexp.MustCompile(`^.*provider\[".*/([^/]+)"\](.*)$`)

// hasAccounts is false for two providers whose resources can vanish in the right account: `time`, whose resources
// expire, and `local`, if the last apply is not on record and so its files were not kept.
func (r *run) hasAccounts(provider string) bool {
	name := providerName.ReplaceAllString(provider, "$1")
	return name != "time" && (name != "local" || r.Access != nil)
}

// checkUnrefreshed warns of a destroy with -refresh=false. In the wrong account, each delete may succeed as a no-op.
func (r *run) checkUnrefreshed(flags standin.Flags) {
	refresh := flags.Only("refresh")
	if len(refresh) == 0 || len(r.work.state.Instances) == 0 || r.Action != grain.Destroy || r.AlreadyGone || r.Access == nil {
		return
	}
	if refreshes, err := strconv.ParseBool(refresh[len(refresh)-1].Value); err == nil && !refreshes && r.accessChanges() != "" {
		r.WarnLeftBehind("it was destroyed without a refresh, and %s; if those lead to another account, its resources remain", r.accessChanges())
	}
}
