// Package cloudformation is the kind of grain that deploys a CloudFormation template as a stack. It has the kind's keys,
// and reads templates. The runs need the AWS SDK, and so are in the package driver.
package cloudformation

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/shortlist"
)

// Kind is the kind cloudformation.
var Kind cloudFormation

type cloudFormation struct{}

// The kind's keys, as a spec names them.
const (
	RegionKey          = "region"
	StackNameKey       = "stack-name"
	StackNamePrefixKey = "stack-name-prefix"
	BucketKey          = "template-storage.bucket-name"
	BucketRegionKey    = "template-storage.region"
	KeyPrefixKey       = "template-storage.key-prefix"
)

// PrefixParameter is the space's parameter that stands in for StackNamePrefixKey.
const PrefixParameter = "SYSTEM_CFN_STACK_NAME_PREFIX"

func (cloudFormation) Name() string { return "cloudformation" }

func (cloudFormation) Traits() grain.Traits {
	return grain.HasSource | grain.FileSource | grain.Plans | grain.Rerunnable | grain.DetectsDrift | grain.KeepsLedger
}

func (cloudFormation) Keys() []kind.Key { return keys }

var keys = []kind.Key{
	kind.AdoptKey,
	{Name: RegionKey, Type: kind.Text, About: "The AWS region of the stack.", Required: true, Immutable: true, Check: CheckRegion},
	{Name: StackNameKey, Type: kind.Text, About: "The stack's whole name. The default is unique to the environment and the grain.",
		Immutable: true, Check: checkName(128)},
	{Name: StackNamePrefixKey, Type: kind.Text, About: "The start of the stack's default name.",
		Immutable: true, Check: CheckPrefix, Parameter: PrefixParameter},
	{Name: "template-storage", Type: kind.Section, About: "The S3 bucket for a template of over 51,200 bytes.", Keys: []kind.Key{
		{Name: "bucket-name", Type: kind.Text, About: "The bucket's name.", Required: true, Check: checkBucket},
		{Name: "region", Type: kind.Text, About: "The bucket's region. The default is the stack's.", Check: CheckRegion},
		{Name: "key-prefix", Type: kind.Text, About: "The folder in the bucket."},
	}},
}

// matches compiles the pattern at each call, since the binary starts far more often than it checks one of these.
func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// CheckRegion refuses a text that cannot be an AWS region.
func CheckRegion(text string) error {
	if !matches(`^[a-z]{2,}(-[a-z]+)+-\d+$`, text) {
		return fmt.Errorf("%q is not an AWS region, such as eu-west-1", text)
	}
	return nil
}

// CheckPrefix refuses a text that cannot begin a stack's name.
func CheckPrefix(text string) error { return checkName(64)(text) }

func checkName(longest int) func(string) error {
	return func(text string) error {
		if len(text) > longest || !matches(`^([A-Za-z][A-Za-z0-9-]*)?$`, text) {
			return fmt.Errorf("use a letter and then letters, digits and hyphens, up to %d in all", longest)
		}
		return nil
	}
}

func checkBucket(text string) error {
	if !matches(`^[\w][\w.-]{2,254}$`, text) {
		return errors.New("give the bucket's name alone, without s3:// or a folder")
	}
	return nil
}

func (cloudFormation) Check(folder kind.Folder) error {
	if folder.File != "" {
		return nil
	}
	templates := slices.DeleteFunc(slices.Clone(folder.Names), func(name string) bool { return !hasTemplateExtension(name) })
	return fmt.Errorf("is a folder; name the template's file (it holds %s)", cmp.Or(shortlist.Of(templates), "none"))
}

func hasTemplateExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, path.Ext(name))
}

// Fetches is true of an object's address in S3, even if a template gives a part of it.
func (cloudFormation) Fetches(path string, _ bool) bool {
	return matches(`^https://([^/]*\.)?s3[.-][^/]*amazonaws\.com(\.cn)?/`, path)
}
