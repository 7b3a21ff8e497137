package credential

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

type cloud struct {
	fields []field
	// displaces matches the variables that choose another identity in this cloud.
	displaces []string
	// markerVariable is a variable that shows a generic credential to be for this cloud.
	markerVariable string
	// validate checks the fields together.
	validate func(values map[string]string) error
	// file is nil if a run gets only variables.
	file *file
}

// file is written for a run, whose variables get its path.
type file struct {
	variables []string
	text      func(values map[string]string) string
	secrets   func(text string) []string
}

type field struct {
	name      string
	variables []string
	kind      fieldKind
}

type fieldKind int8

const (
	setting fieldKind = iota
	secret
	// document is never shown either, but it goes into the file, and only that file's secrets are masked.
	document
)

const roleARN = "role-arn"

var words = strings.Fields

var clouds = map[string]cloud{
	"aws": {
		fields: []field{
			{name: "access-key-id", variables: words("AWS_ACCESS_KEY_ID"), kind: secret},
			{name: "secret-access-key", variables: words("AWS_SECRET_ACCESS_KEY"), kind: secret},
			{name: "session-token", variables: words("AWS_SESSION_TOKEN"), kind: secret},
			{name: roleARN, variables: words("AWS_ROLE_ARN")},
			{name: "region", variables: words("AWS_REGION AWS_DEFAULT_REGION")},
		},
		displaces:      grain.AWSIdentityVariables,
		markerVariable: "AWS_ACCESS_KEY_ID",
		validate:       validateAWS,
	},
	"azure": {
		fields: []field{
			{name: "tenant-id", variables: words("ARM_TENANT_ID AZURE_TENANT_ID")},
			{name: "client-id", variables: words("ARM_CLIENT_ID AZURE_CLIENT_ID")},
			{name: "client-secret", variables: words("ARM_CLIENT_SECRET AZURE_CLIENT_SECRET"), kind: secret},
			{name: "subscription-id", variables: words("ARM_SUBSCRIPTION_ID AZURE_SUBSCRIPTION_ID")},
		},
		displaces: words(`ARM_CLIENT_* ARM_TENANT_ID ARM_AUXILIARY_TENANT_IDS ARM_SUBSCRIPTION_ID ARM_USE_MSI ARM_USE_OIDC ARM_USE_CLI
			ARM_USE_AKS_WORKLOAD_IDENTITY ARM_OIDC_* ARM_MSI_* ARM_ACCESS_KEY ARM_SAS_TOKEN AZURE_CLIENT_* AZURE_TENANT_ID
			AZURE_SUBSCRIPTION_ID AZURE_FEDERATED_TOKEN_FILE AZURE_USERNAME AZURE_PASSWORD`),
		markerVariable: "ARM_CLIENT_SECRET",
		validate: func(values map[string]string) error {
			return requireFields(values, "tenant-id", "client-id", "client-secret", "subscription-id")
		},
	},
	"gcp": {
		fields: []field{
			{name: "key", kind: document},
			{name: "project", variables: words("GOOGLE_PROJECT GOOGLE_CLOUD_PROJECT CLOUDSDK_CORE_PROJECT")},
		},
		displaces: words(`GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CREDENTIALS GOOGLE_CLOUD_KEYFILE_JSON GCLOUD_KEYFILE_JSON GOOGLE_OAUTH_ACCESS_TOKEN
			GOOGLE_IMPERSONATE_* GOOGLE_BACKEND_* CLOUDSDK_AUTH_* CLOUDSDK_CORE_ACCOUNT`),
		markerVariable: "GOOGLE_CREDENTIALS",
		validate:       validateGCP,
		file: &file{
			variables: words("GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"),
			text:      func(values map[string]string) string { return values["key"] },
			secrets:   keySecrets,
		},
	},
	"kubernetes": kubernetes,
}

func (provider cloud) check(c store.Credential) error {
	var names []string
	for _, f := range provider.fields {
		names = append(names, f.name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("a credential of type %s has no field %.40q; it has: %s", c.Type, name, strings.Join(names, ", "))
		}
	}
	return provider.validate(c.Values)
}

func requireFields(values map[string]string, names ...string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return values[name] != "" })
	if len(names) > 0 {
		return fmt.Errorf("the credential needs %s", strings.Join(names, ", "))
	}
	return nil
}

func validateAWS(values map[string]string) error {
	role, hasKeys := values[roleARN], values["access-key-id"]+values["secret-access-key"]+values["session-token"] != ""
	switch {
	case hasKeys == (role != ""):
		return errors.New("give either access-key-id and secret-access-key, or role-arn and no keys")
	case hasKeys:
		return requireFields(values, "access-key-id", "secret-access-key")
	}
	return grain.CheckRoleARN(role)
}

// googleKey is a service account's key file, or a user's.
type googleKey struct {
	Type         string `json:"type"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

func validateGCP(values map[string]string) error {
	var key googleKey
	if json.Unmarshal([]byte(values["key"]), &key) != nil || key.Type == "" {
		return errors.New("key must be the JSON text of a key file, not its path; in the CLI, give key=- and the file on stdin")
	}
	return nil
}

func keySecrets(file string) []string {
	var key googleKey
	_ = json.Unmarshal([]byte(file), &key) // it was checked when it was set
	return []string{key.PrivateKey, key.PrivateKeyID, key.ClientSecret, key.RefreshToken}
}
