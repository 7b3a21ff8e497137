package gitmirror

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/torq-env/torq/grain/internal/gitrepo"
)

// maxAdvertisement bounds a list of refs, at about a million.
const maxAdvertisement = 128 << 20

// transport reaches a host's git-upload-pack. go-git's own cannot be used: they are set up for the
// whole process, lack multi_ack, and outlast a deadline over SSH.
type transport interface {
	// advertise starts a conversation, and returns the host's list of refs.
	advertise(ctx context.Context) (io.Reader, error)
	// request ends that conversation, and returns the host's answer.
	request(ctx context.Context, body []byte) (io.Reader, error)
	// explain adds what the transport knows to a failure to read either.
	explain(err error) error
	close()
}

// advertisement is a host's opening, in version 0 of git's protocol.
type advertisement struct {
	gitrepo.Refs
	capabilities []string
	// peeled has what each annotated tag leads to, by its full name.
	peeled map[string]plumbing.Hash
}

// download is one fetch from a host.
type download struct {
	transport
	advertisement
	into *store
	// spent is true once the conversation has had its one request.
	spent bool
}

func (s *store) fetchRemote(ctx context.Context, remote Remote, address *url.URL, ref Ref, withTags bool) (Commit, error) {
	var commit Commit
	d := &download{into: s}
	if address.Scheme == "ssh" {
		d.transport = &sshTransport{remote: remote, address: address, firstSeen: &commit.KnownHosts}
	} else {
		d.transport = newHTTPTransport(remote, address)
	}
	defer d.close()
	if err := d.start(ctx); err != nil {
		return Commit{}, err
	}
	var hash plumbing.Hash
	var err error
	if ref.Commit != "" {
		hash, err = d.commit(ctx, ref.Commit)
	} else if hash, commit.Branch, err = resolve(d.Refs, ref); err == nil {
		if err = d.get(ctx, hash); err == nil {
			hash, err = s.Peel(hash)
		}
	}
	if err == nil && withTags {
		err = d.followTags(ctx)
	}
	commit.Hash = hash.String()
	return commit, err
}

// followTags downloads the annotated tags of the commits that the mirror has, as `git fetch` does.
func (d *download) followTags(ctx context.Context) error {
	refs := d.Refs
	var wanted []plumbing.Hash
	for _, name := range refs.Names(gitrepo.TagPrefix) {
		if target, ok := d.peeled[gitrepo.TagPrefix+name]; ok && d.into.HasEncodedObject(target) == nil {
			wanted = append(wanted, refs.Hashes[gitrepo.TagPrefix+name])
		}
	}
	if err := d.get(ctx, wanted...); err != nil {
		return err
	}
	return d.into.saveTags(refs)
}

func (d *download) start(ctx context.Context) error {
	r, err := d.advertise(ctx)
	if err != nil {
		return err
	}
	if d.advertisement, err = readAdvertisement(r); err != nil {
		return d.explain(err)
	}
	if len(d.Hashes) == 0 {
		return errEmpty
	}
	return nil
}

// commit looks ever further for a commit, since few hosts hand one out by its hash alone.
func (d *download) commit(ctx context.Context, digits string) (plumbing.Hash, error) {
	searches := [][]plumbing.Hash{d.Under(gitrepo.BranchPrefix, gitrepo.TagPrefix, "HEAD")}
	if plumbing.IsHash(digits) {
		hash, offered := plumbing.NewHash(digits), d.Under("")
		if slices.Contains(offered, hash) || d.supports("allow-reachable-sha1-in-want") {
			// If the host says no, the search below says why.
			if err := d.get(ctx, hash); errors.Is(err, gitrepo.ErrDamaged) {
				return hash, err
			} else if err == nil {
				return d.into.FindCommit(digits)
			}
		}
		searches = append(searches, offered)
	}
	var hash plumbing.Hash
	var err error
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

// get downloads those of the objects that the mirror lacks, with their history.
func (d *download) get(ctx context.Context, hashes ...plumbing.Hash) error {
	var wants []plumbing.Hash
	seen := map[plumbing.Hash]bool{}
	for _, hash := range hashes {
		present, err := d.into.Has(hash)
		if err != nil {
			return err
		}
		if !present && !seen[hash] {
			wants, seen[hash] = append(wants, hash), true
		}
	}
	if len(wants) == 0 {
		return nil
	}
	if d.spent {
		if err := d.start(ctx); err != nil {
			return err
		}
	}
	d.spent = true
	body, err := d.encodeRequest(wants, d.into.tips())
	if err != nil {
		return err
	}
	answer, err := d.request(ctx, body)
	if err != nil {
		return err
	}
	err = d.into.addPack(func(w io.Writer) error {
		if err := copyPack(w, answer); err != nil {
			return fmt.Errorf("the download failed; try again: %w", d.explain(err))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.into.addTips(wants)
}

func (a advertisement) supports(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

func readAdvertisement(r io.Reader) (advertisement, error) {
	a := advertisement{Refs: gitrepo.Refs{Hashes: map[string]plumbing.Hash{}}, peeled: map[string]plumbing.Hash{}}
	lines := pktline.NewScanner(io.LimitReader(r, maxAdvertisement))
	for lines.Scan() {
		line := strings.TrimSuffix(string(lines.Bytes()), "\n")
		if line == "" {
			return a, nil
		}
		if strings.HasPrefix(line, "# service=") {
			lines.Scan() // the flush that ends HTTP's preamble
			continue
		}
		line, capabilities, _ := strings.Cut(line, "\x00")
		for capability := range strings.FieldsSeq(capabilities) {
			a.capabilities = append(a.capabilities, capability)
			if head, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok {
				a.Head = head
			}
		}
		switch digits, name, _ := strings.Cut(line, " "); {
		case a.supports("object-format=sha256"):
			return a, gitrepo.ErrSHA256
		case digits == "version" || digits == "shallow":
		case strings.HasSuffix(name, "^{}"):
			a.peeled[strings.TrimSuffix(name, "^{}")] = plumbing.NewHash(digits)
		case plumbing.IsHash(digits):
			a.Hashes[name] = plumbing.NewHash(digits)
		default:
			return a, fmt.Errorf("the host says: %.300s", strings.TrimPrefix(line, "ERR "))
		}
	}
	return a, brokenOff(lines.Err())
}

// encodeRequest says all that the mirror has at once, so that there is nothing to negotiate. It
// still asks for multi_ack, without which Azure DevOps refuses.
func (a advertisement) encodeRequest(wants, haves []plumbing.Hash) ([]byte, error) {
	var asked string
	for _, choices := range [][]string{{"multi_ack_detailed", "multi_ack"}, {"side-band-64k"}, {"ofs-delta"}, {"no-progress"}} {
		if i := slices.IndexFunc(choices, a.supports); i >= 0 {
			asked += " " + choices[i]
		}
	}
	var lines []string
	for _, want := range wants {
		lines, asked = append(lines, "want "+want.String()+asked+"\n"), ""
	}
	lines = append(lines, pktline.FlushString)
	for _, have := range haves {
		lines = append(lines, "have "+have.String()+"\n")
	}
	var body bytes.Buffer
	err := pktline.NewEncoder(&body).EncodeString(append(lines, "done\n")...)
	return body.Bytes(), err
}

// copyPack passes over the acknowledgements in an answer, and copies the pack that follows.
func copyPack(w io.Writer, answer io.Reader) error {
	r := bufio.NewReaderSize(answer, 64<<10)
	lines := pktline.NewScanner(r)
	for {
		next, err := r.Peek(5)
		switch {
		case err != nil:
			return brokenOff(err)
		case bytes.HasPrefix(next, []byte("PACK")):
			_, err = io.Copy(w, r)
			return err
		case next[4] <= byte(sideband.ErrorMessage):
			_, err = io.Copy(w, sideband.NewDemuxer(sideband.Sideband64k, r))
			return err
		case !lines.Scan():
			return brokenOff(lines.Err())
		}
	}
}

func brokenOff(err error) error {
	if said, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return fmt.Errorf("the host says: %.300s", said.Text)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return errors.New("the host broke off its answer")
	}
	return fmt.Errorf("the host's answer cannot be read: %w", err)
}

var errEmpty = errors.New("the repository is empty; push a commit to it")
