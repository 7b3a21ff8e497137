package logtext

import "regexp"

// terraformLines colours Terraform's output. Terraform itself runs without colours, since with them it frames and
// underlines its errors, which could split a secret so that masking misses it.
var terraformLines = []struct {
	pattern *regexp.Regexp
	class   string
}{
	{regexp.MustCompile(`^Error: `), "ansi-red ansi-bold"},
	{regexp.MustCompile(`^Warning: `), "ansi-yellow ansi-bold"},
	{regexp.MustCompile(`^(Apply complete!|Destroy complete!|No changes\.|\w+ has been successfully initialized!)`), "ansi-green ansi-bold"},
	{regexp.MustCompile(`^(Plan: \d|  # \S+ (will|must) be )`), "ansi-bold"},
	{regexp.MustCompile(`^(-/\+|\+/-) resource `), "ansi-red"},
	{regexp.MustCompile(`^ {2,}\+ (resource "|\S+ += |\S+ \{)`), "ansi-green"},
	{regexp.MustCompile(`^ {2,}- (resource "|\S+ += |\S+ \{)`), "ansi-red"},
	{regexp.MustCompile(`^ {2,}~ (resource "|\S+ += |\S+ \{)`), "ansi-yellow"},
}

func terraformClass(line string) string {
	for _, known := range terraformLines {
		if known.pattern.MatchString(line) {
			return known.class
		}
	}
	return ""
}
