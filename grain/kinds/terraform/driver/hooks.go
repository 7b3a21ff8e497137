package driver

import (
	"context"

	"github.com/torq-env/torq/grain/kinds/terraform"
)

// runHook tells the hook where Terraform, the module and the plan are.
func (r *run) runHook(ctx context.Context, name string) error {
	if !r.HasHook(name) {
		return nil
	}
	environ := r.ChildEnviron().With(r.inputsEnviron())
	modulePath := r.SourceDir
	if r.work != nil {
		modulePath = r.work.dir
	}
	for name, value := range map[string]string{
		"TF_EXECUTABLE": r.Engine.Path, "TF_MODULE_PATH": modulePath,
		"TF_PLAN_PATH": r.planFile(), "TF_PLAN_JSON_PATH": r.planJSONFile(),
	} {
		environ["TORQ_"+name], environ["TORQUE_"+name] = value, value
	}
	return r.RunHook(ctx, name, environ)
}

func (r *run) runPostPlan(ctx context.Context) error {
	if !r.HasHook(terraform.PostPlan) {
		return nil
	} else if err := r.mark(&r.files.postPlanBegan); err != nil {
		return err
	}
	return r.runHook(ctx, terraform.PostPlan)
}
