// Package bare is the front end for the kinds terraform and opentofu. It has terraform-exec call the stand-in.
package bare

import (
	"context"
	"io"

	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kinds/terraform/internal/standin"
)

// Module is a root module, which runs in its own folder and is not copied.
type Module struct {
	Dir, StandIn string
	// Environ returns the run's variables as they are now.
	Environ        func() process.Environ
	Stdout, Stderr io.Writer

	inited *tfexec.Terraform
}

// Init initialises the module, once.
func (m *Module) Init(ctx context.Context) error {
	if m.inited != nil {
		return nil
	}
	tf, err := tfexec.NewTerraform(m.Dir, m.StandIn)
	if err != nil {
		return err
	}
	if err := tf.SetEnv(map[string]string{}); err != nil {
		return err
	}
	// terraform-exec remembers the version. Asked for later, its JSON would reach the log.
	if _, _, err := tf.Version(ctx, false); err != nil {
		return err
	}
	tf.SetStdout(m.Stdout)
	tf.SetStderr(m.Stderr)
	if err := tf.Init(ctx); err != nil {
		return err
	}
	m.inited = tf
	return nil
}

func (m *Module) Plan(ctx context.Context, file string, destroy bool) error {
	if err := m.Init(ctx); err != nil {
		return err
	}
	_, err := m.inited.Plan(ctx, tfexec.Out(file), tfexec.Destroy(destroy))
	return err
}

func (m *Module) Apply(ctx context.Context, file string, _ bool) error {
	if err := m.Init(ctx); err != nil {
		return err
	}
	return m.inited.Apply(ctx, tfexec.DirOrPlan(file))
}

// AppliesAtOnce is true, since a module has no hooks.
func (m *Module) AppliesAtOnce() bool { return true }

// Locate gives the call the run's variables, many of which terraform-exec refuses to pass on.
// Every call is for the module itself.
func (m *Module) Locate(call *standin.Call) (string, error) {
	call.Environ = m.Environ()
	return m.Dir, nil
}

// Copy is empty, since the module runs in place.
func (m *Module) Copy(string) string { return "" }
