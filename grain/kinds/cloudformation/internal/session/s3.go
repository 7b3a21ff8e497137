package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/torq-env/torq/grain/internal/awslogin"
)

// The SDK's client for S3 is larger than all the rest of it together, and torq makes only a few simple calls.

// maxObjectSize is above the 1 MB that CloudFormation allows a template.
const maxObjectSize = 4 << 20

// Object is a place in S3. It is stored in ledgers.
type Object struct {
	Region  string `json:"region"`
	Bucket  string `json:"bucket"`
	Key     string `json:"key"`
	Version string `json:"version,omitempty"`
}

func (o Object) String() string { return "s3://" + o.Bucket + "/" + o.Key }

// ParseAddress reads an https:// address in S3, with the bucket in its host or in its path.
func ParseAddress(text string) (Object, error) {
	address, err := url.Parse(text)
	if err != nil {
		return Object{}, err
	}
	host := regexp.MustCompile(`^(?:(.+)\.)?s3(?:[.-](?:dualstack|fips|accelerate|external-1))*(?:[.-]([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?$`).
		FindStringSubmatch(address.Host)
	if host == nil {
		return Object{}, fmt.Errorf("%s is not a host of S3", address.Host)
	}
	// As in a query, S3 reads a plus as a space. Parse has checked the escapes.
	path, _ := url.QueryUnescape(address.EscapedPath())
	o := Object{cmp.Or(host[2], "us-east-1"), host[1], strings.TrimPrefix(path, "/"), address.Query().Get("versionId")}
	if o.Bucket == "" {
		o.Bucket, o.Key, _ = strings.Cut(o.Key, "/")
	}
	if o.Key == "" {
		return o, errors.New("the address names no file in its bucket")
	}
	return o, nil
}

// URL is the address that CloudFormation knows the object by.
func (o Object) URL(ctx context.Context) (string, error) {
	// The SDK knows the domain of each region, which is the same for all services.
	endpoint, err := cloudformation.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, cloudformation.EndpointParameters{Region: &o.Region})
	return o.at("https://s3" + strings.TrimPrefix(endpoint.URI.Host, "cloudformation")), err
}

func (o Object) at(endpoint string) string {
	address := strings.TrimSuffix(endpoint, "/") + httpbinding.EscapePath("/"+o.Bucket+"/"+o.Key, false)
	if o.Version != "" {
		address += "?versionId=" + url.QueryEscape(o.Version)
	}
	return address
}

// Get reads an object with the session's credentials, or else as anybody may. It corrects the object's region.
func (s *Session) Get(ctx context.Context, o *Object) ([]byte, error) {
	answer, err := s.callS3(ctx, http.MethodGet, o, nil, true)
	if answer.status == http.StatusForbidden {
		// A role may be barred from other accounts' buckets, public ones included.
		if public, err := s.callS3(ctx, http.MethodGet, o, nil, false); err == nil {
			return public.body, nil
		}
	}
	return answer.body, err
}

// Put writes an object, and corrects its region and its version.
func (s *Session) Put(ctx context.Context, o *Object, content []byte) error {
	answer, err := s.callS3(ctx, http.MethodPut, o, content, true)
	o.Version = answer.header.Get("X-Amz-Version-Id")
	return err
}

// Delete succeeds if the object, or its bucket, is gone already.
func (s *Session) Delete(ctx context.Context, o Object) error {
	answer, err := s.callS3(ctx, http.MethodDelete, &o, nil, true)
	if answer.status == http.StatusNotFound {
		return nil
	} else if answer.status == http.StatusForbidden && o.Version != "" {
		// Deleting a version is a right of its own.
		o.Version = ""
		return s.Delete(ctx, o)
	}
	return err
}

// DeleteAny deletes whichever version is there. It looks first, since a bucket with versions would keep a marker of a
// needless deletion.
func (s *Session) DeleteAny(ctx context.Context, o Object) error {
	answer, err := s.callS3(ctx, http.MethodHead, &o, nil, true)
	// Forbidden is what S3 says of a missing object to a role that may not list the bucket.
	if answer.status == http.StatusNotFound || answer.status == http.StatusForbidden {
		return nil
	} else if err != nil {
		return err
	}
	o.Version = answer.header.Get("X-Amz-Version-Id")
	return s.Delete(ctx, o)
}

type s3Answer struct {
	status int
	header http.Header
	body   []byte
}

// callS3 tries once more if S3 answers that the bucket is in another region.
func (s *Session) callS3(ctx context.Context, method string, o *Object, content []byte, signed bool) (s3Answer, error) {
	answer, err := s.sendToS3(ctx, method, *o, content, signed)
	if region := answer.header.Get("X-Amz-Bucket-Region"); answer.status >= http.StatusMultipleChoices && region != "" && region != o.Region {
		o.Region = region
		answer, err = s.sendToS3(ctx, method, *o, content, signed)
	}
	if err != nil {
		return answer, fmt.Errorf("%s %s: %w", method, o, err)
	} else if answer.status < http.StatusMultipleChoices {
		return answer, nil
	}
	var said struct{ Code, Message string }
	_ = xml.Unmarshal(answer.body, &said) // a proxy's answer has only its status
	text := fmt.Sprintf("%s %s: %s (%s)", method, o, cmp.Or(said.Message, http.StatusText(answer.status)), cmp.Or(said.Code, fmt.Sprint(answer.status)))
	return answer, awslogin.Failure{Text: text, Transient: answer.status >= http.StatusInternalServerError}
}

func (s *Session) sendToS3(ctx context.Context, method string, o Object, content []byte, signed bool) (answer s3Answer, err error) {
	address := o.at(s.s3Endpoint)
	if s.s3Endpoint == "" {
		if address, err = o.URL(ctx); err != nil {
			return answer, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err == nil && signed {
		err = s.signForS3(request, o.Region, content)
	}
	if err != nil {
		return answer, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	answer = s3Answer{status: response.StatusCode, header: response.Header}
	if answer.body, err = io.ReadAll(io.LimitReader(response.Body, maxObjectSize+1)); len(answer.body) > maxObjectSize {
		err = errors.New("it is too large to be a template")
	}
	return answer, err
}

func (s *Session) signForS3(request *http.Request, region string, content []byte) error {
	credentials, err := s.credentials.Retrieve(request.Context())
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(content))
	request.Header.Set("X-Amz-Content-Sha256", digest)
	// Unlike other services, S3 signs the path as it is sent.
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return signer.SignHTTP(request.Context(), credentials, request, digest, "s3", region, time.Now())
}
