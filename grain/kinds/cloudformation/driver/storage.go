package driver

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/awslogin"
	"github.com/torq-env/torq/grain/kinds/cloudformation"
	"github.com/torq-env/torq/grain/kinds/cloudformation/internal/session"
)

// uploadPlace is where the template must be put for CloudFormation to read it, or zero if it need not be. Runs of one
// grain never overlap, so they all use the same key.
func (d *driver) uploadPlace() session.Object {
	bucket := d.Spec.Text(cloudformation.BucketKey)
	if len(d.template.Body) <= cloudformation.MaxInlineSize || bucket == "" {
		return session.Object{}
	}
	return session.Object{
		Region: cmp.Or(d.Spec.Text(cloudformation.BucketRegionKey), d.Spec.Text(cloudformation.RegionKey)), Bucket: bucket,
		Key: strings.TrimPrefix(path.Join(d.Spec.Text(cloudformation.KeyPrefixKey), tokenPrefix+d.Instance+".template"), "/"),
	}
}

// checkSize refuses a template that cannot be given to CloudFormation.
func (d *driver) checkSize() error {
	if len(d.template.Body) <= cloudformation.MaxInlineSize || d.Spec.Text(cloudformation.BucketKey)+d.Spec.Text(grain.AddressKey) != "" {
		return nil
	}
	return fmt.Errorf("the template has %d bytes, and CloudFormation takes over %d only from S3; add `template-storage` with a `bucket-name`",
		len(d.template.Body), cloudformation.MaxInlineSize)
}

// attachTemplate puts the template in a request, or its address. CloudFormation copies it into the change set, after
// which release removes any upload.
func (d *driver) attachTemplate(ctx context.Context, request *cfn.CreateChangeSetInput) (release func(), err error) {
	object, release := d.uploadPlace(), func() {}
	switch {
	case len(d.template.Body) <= cloudformation.MaxInlineSize:
		request.TemplateBody = &d.template.Body
		return release, nil
	case object.Bucket == "":
		object, err = d.unchangedOriginal(ctx)
	default:
		release, err = d.upload(ctx, &object)
	}
	if err != nil {
		return release, err
	}
	address, err := object.URL(ctx)
	request.TemplateURL = &address
	return release, err
}

func (d *driver) upload(ctx context.Context, object *session.Object) (release func(), err error) {
	if err := d.aws.Put(ctx, object, []byte(d.template.Body)); err != nil {
		return func() {}, fmt.Errorf("upload the template to its template-storage: %w", err)
	}
	// Given no version, CloudFormation needs no right to read versions.
	uploaded := *object
	object.Version = ""
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		if err := d.aws.Delete(ctx, uploaded); err != nil {
			d.Warn(fmt.Sprintf("the uploaded template could not be removed: %v", err))
		}
	}, nil
}

// unchangedOriginal returns the object that the template was fetched from, if that is still the same.
func (d *driver) unchangedOriginal(ctx context.Context) (session.Object, error) {
	object, content, err := d.fetch(ctx, d.Spec.Text(grain.AddressKey))
	if now, _ := cloudformation.ParseTemplate(content); err == nil && now.Body != d.template.Body {
		err = fmt.Errorf("%s has changed since torq fetched it, and is too large to send without a bucket; "+
			"update with --latest to deploy the new template, or add `template-storage` to deploy the kept one", object)
	}
	return object, err
}

// removeUpload deletes what a killed plan may have left in S3.
func (d *driver) removeUpload(ctx context.Context) error {
	if d.record.Upload.Bucket == "" {
		return nil
	}
	err := d.aws.DeleteAny(ctx, d.record.Upload)
	if err != nil && (ctx.Err() != nil || awslogin.IsTransient(err)) {
		return err
	} else if err != nil {
		d.WarnLeftBehind("an uploaded template may remain: %v", err)
	}
	d.record.Upload = session.Object{}
	return nil
}
