package plan

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"slices"
)

// UsesContent reports whether a value that the plan would set is a file's text, or one of the checksums that Terraform's functions make of it.
func (r Review) UsesContent(content []byte) bool {
	md5Sum, sha1Sum, sha256Sum, sha512Sum := md5.Sum(content), sha1.Sum(content), sha256.Sum256(content), sha512.Sum512(content)
	forms := []string{string(content), base64.StdEncoding.EncodeToString(content)}
	for _, sum := range [][]byte{md5Sum[:], sha1Sum[:], sha256Sum[:], sha512Sum[:]} {
		forms = append(forms, hex.EncodeToString(sum), base64.StdEncoding.EncodeToString(sum))
	}
	return slices.ContainsFunc(forms, func(form string) bool { return r.texts[form] })
}

// addTexts notes the strings in a value that terraform-json has decoded.
func (r *Review) addTexts(value any) {
	switch value := value.(type) {
	case string:
		r.texts[value] = true
	case []any:
		for _, item := range value {
			r.addTexts(item)
		}
	case map[string]any:
		for _, member := range value {
			r.addTexts(member)
		}
	}
}
