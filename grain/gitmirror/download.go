package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// maxAdvertisement limits a host's list of refs to about a million.
const maxAdvertisement = 128 << 20

var (
	errEmpty     = errors.New("the repository is empty; push a commit to it")
	errBrokenOff = errors.New("the host broke off its answer")
)

// session talks to a host's git-upload-pack. Its errors are worded for users.
type session interface {
	advertisedRefs(ctx context.Context) (*packp.AdvRefs, error)
	// uploadPack may be called many times after advertisedRefs.
	uploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	close()
}

// download is one fetch from a host.
type download struct {
	session    session
	into       *store
	advertised *packp.AdvRefs
	refs       gitrepo.Refs
}

func (s *store) fetchRemote(ctx context.Context, from origin, ref Ref, withTags bool) (Commit, error) {
	// go-git leaves a response open if it cannot decode it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var commit Commit
	d := &download{into: s}
	if from.address.Scheme == "ssh" {
		d.session = &sshSession{origin: from, newHostKey: &commit.KnownHosts}
	} else {
		d.session = newHTTPSession(from)
	}
	defer d.session.close()
	if err := d.listRefs(ctx); err != nil {
		return Commit{}, err
	}
	var hash plumbing.Hash
	var err error
	if ref.Commit != "" {
		hash, err = d.getCommit(ctx, ref.Commit)
	} else if hash, commit.Branch, err = resolve(d.refs, ref); err == nil {
		hash, err = d.getPeeled(ctx, hash)
	}
	if err == nil && withTags {
		err = d.getTags(ctx)
	}
	commit.Hash = hash.String()
	return commit, err
}

func (d *download) listRefs(ctx context.Context) (err error) {
	if d.advertised, err = d.session.advertisedRefs(ctx); err != nil {
		return err
	}
	d.refs.Hashes = d.advertised.References
	if d.advertised.Head != nil {
		d.refs.Hashes["HEAD"] = *d.advertised.Head
	}
	for _, symbolic := range d.advertised.Capabilities.Get(capability.SymRef) {
		if head, ok := strings.CutPrefix(symbolic, "HEAD:"); ok {
			d.refs.Head = head
		}
	}
	if len(d.refs.Hashes) == 0 {
		return errEmpty
	}
	return nil
}

// getPeeled downloads a commit or a tag, and returns the commit.
func (d *download) getPeeled(ctx context.Context, hash plumbing.Hash) (plumbing.Hash, error) {
	if err := d.get(ctx, hash); err != nil {
		return plumbing.ZeroHash, err
	}
	return d.into.Peel(hash)
}

// getCommit downloads more and more refs until it has the commit, since few hosts serve one by its hash alone.
func (d *download) getCommit(ctx context.Context, digits string) (hash plumbing.Hash, err error) {
	searches := [][]plumbing.Hash{d.refs.Under(gitrepo.BranchPrefix, gitrepo.TagPrefix, "HEAD")}
	if plumbing.IsHash(digits) {
		hash, offered := plumbing.NewHash(digits), d.refs.Under("")
		if slices.Contains(offered, hash) || d.advertised.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
			// If the host refuses, the search below says why.
			switch err := d.get(ctx, hash); {
			case err == nil:
				return d.into.FindCommit(digits)
			case errors.Is(err, gitrepo.ErrDamaged):
				return hash, err
			}
		}
		searches = append(searches, offered)
	}
	for _, wanted := range searches {
		if err := d.get(ctx, wanted...); err != nil {
			return hash, err
		}
		if hash, err = d.into.FindCommit(digits); !errors.Is(err, gitrepo.ErrNoCommit) {
			break
		}
	}
	return hash, err
}

// getTags downloads the annotated tags of the commits that the mirror has, as `git fetch` does.
func (d *download) getTags(ctx context.Context) error {
	var wanted []plumbing.Hash
	for name, hash := range d.refs.Hashes {
		target, annotated := d.advertised.Peeled[name]
		if annotated && strings.HasPrefix(name, gitrepo.TagPrefix) && d.into.HasEncodedObject(target) == nil {
			wanted = append(wanted, hash)
		}
	}
	if err := d.get(ctx, wanted...); err != nil {
		return err
	}
	return d.into.saveTags(d.refs)
}

// get downloads the objects that the mirror lacks, with their history. One request names all that the mirror has, so
// there is nothing to negotiate.
func (d *download) get(ctx context.Context, hashes ...plumbing.Hash) error {
	request := packp.NewUploadPackRequestFromCapabilities(d.advertised.Capabilities)
	request.Capabilities.Delete(capability.ThinPack) // each stored pack must be complete
	if d.advertised.Capabilities.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress) // only a capability with a value can fail
	}
	plumbing.HashesSort(hashes)
	for _, hash := range slices.Compact(hashes) {
		present, err := d.into.Has(hash)
		if err != nil {
			return err
		}
		if !present {
			request.Wants = append(request.Wants, hash)
		}
	}
	if len(request.Wants) == 0 {
		return nil
	}
	request.Haves = d.into.tips()
	response, err := d.session.uploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer response.Close()
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) || request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	err = d.into.addPack(func(w io.Writer) error {
		if n, err := io.Copy(w, pack); err != nil || n == 0 {
			return downloadFailed(cmp.Or(err, errBrokenOff))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.into.addTips(request.Wants)
}

func downloadFailed(err error) error { return fmt.Errorf("the download failed; try again: %w", err) }

// explainAnswer rewords go-git's failure to decode what a host sent.
func explainAnswer(err error) error {
	if said, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return fmt.Errorf("the host says: %.300s", said.Text)
	}
	switch {
	case errors.Is(err, packp.ErrEmptyAdvRefs), errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errEmpty
	case errors.Is(err, packp.ErrEmptyInput), errors.Is(err, transport.ErrEmptyUploadPackRequest):
		return errBrokenOff
	case strings.Contains(err.Error(), "object-format=sha256"): // the error quotes the line with the capabilities
		return gitrepo.ErrSHA256
	}
	return fmt.Errorf("the host's answer cannot be read: %.300s", err.Error())
}
