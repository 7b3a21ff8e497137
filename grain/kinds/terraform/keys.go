package terraform

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

var (
	providerOverridesKey = kind.Key{Name: "provider-overrides", Type: kind.Sections, About: "Provider blocks to add to the module, or to merge into its own.", Keys: []kind.Key{
		{Name: "name", Type: kind.Text, Required: true, Check: checkProviderName, About: "The provider's name in the module, such as aws."},
		{Name: "source", Type: kind.Text, About: "Its address, such as hashicorp/aws. The default is the module's."},
		{Name: "version", Type: kind.Text, Check: checkConstraint, About: "A constraint on its version, in place of the module's."},
		{Name: "attributes", Type: kind.Pairs, About: "The block's settings, with its alias and nested blocks."},
	}}
	binaryKey = kind.Key{Name: "binary", Type: kind.Section, Short: "url", Warn: warnOfNoChecksum, About: "A Terraform or OpenTofu to download, and to run in place of a released one.", Keys: []kind.Key{
		{Name: "url", Type: kind.Text, Required: true, Check: checkBinaryURL, About: "The address of the executable, or of a zip that holds it."},
		{Name: "sha256", Type: kind.Text, Check: checkSHA256, About: "The checksum of the file at that address."},
	}}
)

var (
	providerName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	sha256Text   = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
)

func checkProviderName(text string) error {
	if !providerName.MatchString(text) {
		return fmt.Errorf("%q is not a provider's name in a module, such as aws; an address goes in source, and an alias in attributes", text)
	}
	return nil
}

func checkConstraint(text string) error {
	if _, err := version.NewConstraint(text); err != nil && text != "" {
		return fmt.Errorf("%q is neither a version such as 5.1.0 nor a constraint such as \"~> 5.1\"", text)
	}
	return nil
}

func checkSHA256(text string) error {
	if text != "" && !sha256Text.MatchString(text) {
		return errors.New("a checksum is 64 hexadecimal digits, as sha256sum prints them")
	}
	return nil
}

func checkBinaryURL(text string) error {
	_, err := parseBinary(text, "")
	return err
}

// Binary is a file to download. It is zero if the grain has none.
type Binary struct {
	// SHA256 is in lower case, or empty.
	URL, SHA256 string
}

// NoChecksum is the warning for a Binary without one.
const NoChecksum = "binary has no checksum, so torq runs whatever its address serves; write it as {url: ADDRESS, sha256: CHECKSUM}"

func warnOfNoChecksum(written map[string]string) string {
	// A template is no address yet. The run warns of that one.
	if binary, err := parseBinary(written["url"], written["sha256"]); err == nil && binary.URL != "" && binary.SHA256 == "" {
		return NoChecksum
	}
	return ""
}

// parseBinary also takes the checksum from the address, where Terraform's own sources have it: ?checksum=sha256:HEX.
func parseBinary(address, sum string) (Binary, error) {
	if address == "" {
		return Binary{}, nil // so that an input can leave it unset
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return Binary{}, errors.New("this is not an https:// or http:// address")
	} else if parsed.User != nil {
		return Binary{}, errors.New("the address is shown in clear, so it cannot hold a user or a password")
	}
	if query := parsed.Query(); query.Has("checksum") {
		inQuery := strings.TrimPrefix(query.Get("checksum"), "sha256:")
		if !sha256Text.MatchString(inQuery) {
			return Binary{}, errors.New("write the checksum as ?checksum=sha256: and 64 hexadecimal digits")
		} else if sum != "" && !strings.EqualFold(sum, inQuery) {
			return Binary{}, errors.New("its address has another checksum than sha256; keep one of them")
		}
		// The rest stays as it was written, since it may be signed.
		rest := slices.DeleteFunc(strings.Split(parsed.RawQuery, "&"), func(pair string) bool { return strings.HasPrefix(pair, "checksum=") })
		sum, parsed.RawQuery = inQuery, strings.Join(rest, "&")
	}
	return Binary{parsed.String(), strings.ToLower(sum)}, nil
}

// BinaryOf returns a grain's binary.
func BinaryOf(spec grain.Spec) (Binary, error) {
	return parseBinary(spec.Text("binary.url"), spec.Text("binary.sha256"))
}

// ProviderOverride is one item of provider-overrides.
type ProviderOverride struct {
	Name, Source, Version string
	Attributes            map[string]grain.Value
}

// ProviderOverrides returns a grain's.
func ProviderOverrides(spec grain.Spec) (all []ProviderOverride) {
	for {
		item := grain.ItemKey(providerOverridesKey.Name, len(all))
		if spec.Text(item+".name") == "" {
			return all
		}
		all = append(all, ProviderOverride{
			spec.Text(item + ".name"), spec.Text(item + ".source"), spec.Text(item + ".version"), spec.Pairs(item + ".attributes"),
		})
	}
}
