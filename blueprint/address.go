package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// location is what a source's path says: a path alone, or a repository's address and a path in it.
type location struct {
	url, path string
	ref       string // a branch, tag or commit that the address names
}

const hostName = `[\w-]+(?:\.[\w-]+)+`

var (
	addressForm = regexp.MustCompile(`(?i)^(?:[a-z][a-z0-9+]+:(?://|:)|[\w.-]+@[\w.-]+:)`)
	// With no scheme, only a well-known host, a // or a .git tells an address from a folder with a dot in its name.
	bareAddress = regexp.MustCompile(`(?i)^(?:[^/\s]+@)?(?:(?:www\.)?(?:github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)/|` +
		hostName + `(?::\d+)?/.+(?:\.git(?:$|[/?])|//))`)
	addressParts = regexp.MustCompile(`^((?:[A-Za-z0-9]+::)?[A-Za-z][A-Za-z0-9+]*://(?:[^/]*@)?|[\w.-]+@)([^/:]*)(:\d+/|[:/]|$)(.*)$`)
	absolutePath = regexp.MustCompile(`^(?:/|[A-Za-z]:(?:/|$))`)

	// Each of these takes what follows the host, and gives the repository, a ref and a path.
	gitHubPage          = regexp.MustCompile(`^([^/]+/[^/]+)(?:/(?:tree|blob|raw)/((?:refs/(?:heads|tags)/)?[^/]+))?(?:/(.*))?$`)
	bitbucketPage       = regexp.MustCompile(`^([^/]+/[^/]+)(?:/src/([^/]+))?(?:/(.*))?$`)
	gitLabPage          = regexp.MustCompile(`^(.+?)/-/(?:tree|blob|raw)/([^/]+)(?:/(.*))?$`)
	gitHubRaw           = regexp.MustCompile(`^([^/]+/[^/]+)/((?:refs/(?:heads|tags)/)?[^/]+)/(.*)$`)
	pathAfterRepository = regexp.MustCompile(`^(.+?\.git|.+?/_git/[^/]+)()/(.*)$`)
)

var errBadAddress = errors.New("this is not a repository's address; write one like https://example.com/team/repo.git//folder, " +
	"with any / or ? in a password percent-encoded")

// parseLocation's errors never quote an address, which may hold a password.
func parseLocation(text string) (location, error) {
	switch {
	case text == "":
		return location{}, errors.New(`it is empty; write "." for the repository's root`)
	case strings.ContainsFunc(text, unicode.IsControl):
		return location{}, errors.New("it holds a control character")
	}
	if address := strings.TrimPrefix(text, "git::"); bareAddress.MatchString(address) {
		return parseAddress("https://" + address)
	} else if addressForm.MatchString(text) {
		return parseAddress(address)
	}
	cleaned, err := cleanPath(text)
	return location{path: cleaned}, err
}

func cleanPath(text string) (string, error) {
	cleaned := path.Clean(strings.ReplaceAll(text, `\`, "/"))
	switch {
	case absolutePath.MatchString(cleaned):
		return "", fmt.Errorf("%q is absolute; give a path from the repository's root", text)
	case cleaned == ".." || strings.HasPrefix(cleaned, "../"):
		return "", fmt.Errorf("%q leaves its repository; give a path from the repository's root", text)
	}
	return cleaned, nil
}

func parseAddress(text string) (location, error) {
	text, rawQuery, _ := strings.Cut(strings.ReplaceAll(text, `\`, "/"), "?")
	parts := addressParts.FindStringSubmatch(text)
	query, err := url.ParseQuery(rawQuery)
	if parts == nil || err != nil {
		return location{}, errBadAddress
	}
	prefix, host, separator, rest := parts[1], parts[2], parts[3], parts[4]
	hasScheme := strings.Contains(prefix, "://")
	if strings.Trim(rest, "/") == "" || host == "" && prefix != "file://" ||
		strings.HasPrefix(host, "-") || strings.HasPrefix(prefix, "-") || hasScheme && separator == ":" {
		return location{}, errBadAddress
	}
	repository, folder, _ := strings.Cut(rest, "//")
	repository = strings.TrimSuffix(repository, "/")
	page, ref := pathAfterRepository, ""
	switch name := strings.TrimPrefix(strings.ToLower(host), "www."); {
	case name == "github.com":
		page, host = gitHubPage, name
	case name == "raw.githubusercontent.com":
		page, host = gitHubRaw, "github.com"
	case name == "bitbucket.org":
		page = bitbucketPage
	case gitLabPage.MatchString(repository):
		page = gitLabPage
	case host == "" && folder != "":
		page = nil // a repository on disk may lie anywhere
	}
	if page != nil {
		if found := page.FindStringSubmatch(repository); found != nil {
			repository, ref, folder = found[1], unescape(found[2]), unescape(found[3])+"/"+folder
		}
	}
	if folder, err = cleanPath(strings.TrimLeft(folder, "/")); err != nil {
		return location{}, errors.New("the folder after the address leaves its repository")
	}
	if ref = cmp.Or(query.Get("ref"), ref); ref != "" {
		if _, err := parseRef(ref); err != nil {
			return location{}, errors.New("the address's ref is not the name of a branch, a tag or a commit")
		}
	}
	return location{url: prefix + host + separator + repository, path: folder, ref: ref}, nil
}

// unescape undoes a browser's %20, and leaves a stray % as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && !strings.ContainsFunc(plain, unicode.IsControl) {
		return plain
	}
	return text
}

var (
	badRef   = regexp.MustCompile(`^[-/]|[\s\pC~^:?*\[\\]|\.\.|@\{`)
	commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
)

// parseRef accepts empty text, so that an input can leave the branch unset.
func parseRef(text string) (string, error) {
	if len(text) > maxName || badRef.MatchString(text) {
		return "", fmt.Errorf("%q is not a name that git allows", text)
	}
	return text, nil
}

func parseCommit(text string) (string, error) {
	if text != "" && !commitID.MatchString(text) {
		return "", fmt.Errorf("%q is not a commit's id, which has 7 to 64 hexadecimal digits", text)
	}
	return text, nil
}

// credentials matches a user and password, or a token, before a host; or a key in a query.
var credentials = regexp.MustCompile(`(?i)(://)(?:[^\s/:@]*:\S*|[^\s/@]{16,})(@)|(^|[\s"'])[\w.-]+:[^\s/]+(@` + hostName + `/)|([?&](?:sshkey|\w*token|sig)=)[^\s&"']+`)

// withoutCredentials masks the passwords of any addresses in text.
func withoutCredentials(text string) string {
	if !strings.ContainsAny(text, "@=") {
		return text
	}
	return credentials.ReplaceAllString(text, "${1}${3}${5}***${2}${4}")
}
