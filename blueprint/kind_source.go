package blueprint

import (
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds"
)

// grainSource reads a grain's own source. One that its kind fetches becomes a value, and is not pinned.
func (p *parser) grainSource(s *grainSpec, n *document.Node) {
	fetcher, fetches := kinds.Find(p.subject.kind).(kind.Fetcher)
	if !fetches || n == nil {
		s.source = p.source(n)
		return
	}
	f := p.fields(n, sourceSection)
	path, mark := p.require(f, "path", n, "source"), cmp.Or(given(f["chart-version"]), given(f["resource-type"]))
	switch {
	case path != nil && fetcher.Fetches(path.Text, mark != nil):
		for _, key := range []string{"store", "branch", "tag", "commit"} {
			if unused := given(f[key]); unused != nil {
				p.warnf(unused.Place, "the path is not in a git repository, so %s is not used", key)
			}
		}
		p.kindKey(s, kind.Key{Type: kind.Text, Check: checkFetchedAddress}, grain.AddressKey, path)
		p.kindKey(s, kind.Key{Type: kind.Text}, "chart-version", given(f["chart-version"]))
	case mark != nil:
		p.refuse(mark.Place, "chart-version or resource-type for a source in a store; make the path the chart's address, "+
			"such as https://charts.example.com/NAME or oci://registry.example.com/team/NAME")
	default:
		s.source = p.sourceAt(f, f["store"], path)
	}
}

func checkFetchedAddress(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" {
		return errors.New("this is not an address")
	} else if address.User != nil {
		return errors.New("the address is shown in clear, so it cannot hold a user or a password; give those in a credential")
	}
	return nil
}

// replacesSource reports whether the grain has a key with which it needs no source.
func replacesSource(kindName string, spec fields) bool {
	return slices.ContainsFunc(kinds.Keys(kindName), func(k kind.Key) bool {
		misspelt := spec.mentions(k.Name) && spec[k.Name] == nil
		return k.ReplacesSource && (misspelt || !isEmpty(spec[k.Name]))
	})
}

func (p *parser) listedSource(item *document.Node) *source {
	f := p.fields(item, listedSourceSection)
	if !f.mentions("source") {
		return p.sourceAt(f, f["store"], p.require(f, "path", item, "source"))
	} else if len(f) > 1 {
		p.errorf(item.Place, "this item has keys beside source; put them all under it")
	}
	return p.source(f["source"])
}
