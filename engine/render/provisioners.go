package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// CreateTimeDigests lists the digests of the provisioners that run after an apply.
func CreateTimeDigests(p grain.Provisioning) (digests []string) {
	for _, partial := range p.At(false) {
		digests = append(digests, partial.Digest)
	}
	return digests
}

// SkippableSteps returns the provisioners that need not run again after an apply that changes nothing. Steps build on
// each other, and the last may clean up after the rest, so a change to any that has run starts them all over.
func SkippableSteps(record store.Provisioned, digests []string) []string {
	n := len(record.Created)
	if n > len(digests) || record.Complete && n < len(digests) || !slices.Equal(record.Created, digests[:n]) {
		return nil
	}
	return record.Created
}

// guardProvisioners keeps a gated instance at its gate if provisioners would run, now or at teardown, that nobody has approved.
func guardProvisioners(ev event.Event, name string, spec grain.Spec) error {
	in := ev.Env.State.Instance(name)
	in.Provisioning.Unapproved = false
	if !spec.Gated || len(spec.Provisioning.Provisioners) == 0 {
		return nil
	}
	record, err := ev.Tx.Provisioned(ev.Env.InstanceID(name))
	digests := CreateTimeDigests(spec.Provisioning)
	in.Provisioning.Unapproved = record.Digest != spec.Provisioning.Digest || len(SkippableSteps(record, digests)) < len(digests)
	return err
}

// DescribeProvisioners returns the text and the changes that provisioners add to a plan.
func DescribeProvisioners(p grain.Provisioning) (text string, changes grain.Changes) {
	for _, partial := range p.Provisioners {
		title := partial.String() + ", after the apply"
		if partial.AtDestroy {
			title = partial.String() + ", before the destroy"
		}
		text += "\n" + title + ":\n  " + strings.ReplaceAll(partial.Summary, "\n", "\n  ") + "\n"
		changes = append(changes, grain.Change{Action: "run", Address: title})
	}
	return ShowEscapes(text), changes
}

// ShowEscapes makes escape sequences visible. Terminals and pages would drop them, and so could hide part of a command.
func ShowEscapes(text string) string { return strings.ReplaceAll(text, "\x1b", "␛") }

// provisioning pins the provisioners' sources. As in Terraform, local-exec runs in the module's folder, if there is one.
func (b *blueprintScope) provisioning(from blueprint.Provisioning, module grain.Source, pin func(blueprint.Source) grain.Source) grain.Provisioning {
	to := grain.Provisioning{DeferredTemplates: from.DeferredTemplates, Digest: from.Digest}
	for _, p := range from.Provisioners {
		partial := grain.PartialProvisioner{Number: p.Number, Type: p.Type, AtDestroy: p.AtDestroy, Contents: p.Contents, Digest: p.Digest}
		partial.Summary = b.space.Secrets.Hide(p.Summary)
		for _, at := range p.Sources {
			partial.Sources = append(partial.Sources, pin(at))
		}
		to.Provisioners = append(to.Provisioners, partial)
		if p.Type != grain.LocalExec {
			continue
		}
		to.Folder = module
		if module.Path == "" && b.home.Snapshot != "" {
			to.Folder = pin(blueprint.Source{Path: "."})
		}
	}
	return to
}

// digestFiles adds to the provisioners' digests what their sources hold, and the module's folder if local-exec runs there.
func (s *Service) digestFiles(ctx context.Context, p *grain.Provisioning, module grain.Source) error {
	add := func(digest *string, more string) {
		*digest = fmt.Sprintf("%x", sha256.Sum256([]byte(*digest+"\n"+more)))
	}
	for i, partial := range p.Provisioners {
		for _, at := range partial.Sources {
			tree, err := s.Sources.FootprintTree(ctx, at.Snapshot)
			if err != nil {
				return err
			}
			content := fmt.Sprintln(at.Path, partial.Contents, tree.Path(at.Path).Digest)
			add(&p.Provisioners[i].Digest, content)
			add(&p.Digest, content)
		}
	}
	if module.Path == "" || p.Folder != module {
		return nil
	}
	tree, err := s.Sources.FootprintTree(ctx, module.Snapshot)
	if err == nil {
		add(&p.Digest, tree.Path(module.Path).Digest)
	}
	return err
}
