package store

import "context"

// ReadLive lists the environments that have not ended. It needs no key, and changes nothing.
func ReadLive(ctx context.Context, address string) (live []LiveEnvironment, err error) {
	if seal, err := ReadSeal(ctx, address); err != nil || seal == nil {
		return nil, err
	}
	err = visit(address, "read", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) (err error) {
			live, err = t.LiveEnvironments()
			return err
		})
	})
	return live, err
}
