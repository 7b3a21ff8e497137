package gitmirror

import (
	"encoding/base64"
	"strings"
)

// DefaultUsername goes with a token that has no user name, unless its host needs another.
const DefaultUsername = "x-access-token"

// TokenUser returns the user name that the token is sent with, or nothing if it is a bearer token.
// GitHub, Gitea, Azure DevOps and GitLab's access tokens take any name. The rest show by how they start.
func (r Remote) TokenUser() string {
	address, err := ParseAddress(r.URL)
	switch {
	case r.Username != "":
		return r.Username
	case strings.HasPrefix(r.Token, "BBDC-"): // Bitbucket Data Center, where a project's or repository's token has no user
		return ""
	case strings.HasPrefix(r.Token, "ATAT"): // an Atlassian account's API token
		return "x-bitbucket-api-token-auth"
	case strings.HasPrefix(r.Token, "ATCT"), err == nil && address.Hostname() == "bitbucket.org":
		return "x-token-auth"
	case strings.HasPrefix(r.Token, "glcbt-"): // a GitLab job's token
		return "gitlab-ci-token"
	}
	return DefaultUsername
}

// authorization returns the two parts of the header that carries the token.
func (r Remote) authorization() (scheme, credentials string) {
	if user := r.TokenUser(); user != "" {
		return "Basic", base64.StdEncoding.EncodeToString([]byte(user + ":" + r.Token))
	}
	return "Bearer", r.Token
}
