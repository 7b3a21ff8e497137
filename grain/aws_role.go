package grain

import (
	"errors"
	"regexp"
	"strings"
)

// A grain's AWS role travels as two of its variables. So it is inherited, masked and rendered again as they are.
const (
	RoleARNVariable    = "TORQ_AWS_ROLE_ARN"
	ExternalIDVariable = "TORQ_AWS_EXTERNAL_ID"
)

// AWSIdentityVariables has path.Match patterns of the variables that choose an identity in AWS.
var AWSIdentityVariables = strings.Fields(`AWS_ACCESS_KEY* AWS_SECRET_KEY AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN
	AWS_CREDENTIAL_EXPIRATION AWS_PROFILE AWS_DEFAULT_PROFILE AWS_ROLE_* AWS_WEB_IDENTITY_* AWS_CONTAINER_* TG_IAM_* TERRAGRUNT_IAM_*
	TG_AUTH_PROVIDER_CMD TERRAGRUNT_AUTH_PROVIDER_CMD`)

var roleARN = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/\S+$`)

// CheckRoleARN fails for what is not the ARN of an AWS role.
func CheckRoleARN(text string) error {
	if !roleARN.MatchString(text) {
		return errors.New("role-arn must look like arn:aws:iam::123456789012:role/NAME")
	}
	return nil
}
