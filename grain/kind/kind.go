// Package kind says what a kind of grain must provide. Each kind is a folder in grain/kinds, with a line in the list
// there, and no other code names it.
package kind

import "github.com/torq-env/torq/grain"

// Kind describes a kind of grain.
type Kind interface {
	// Name is what a blueprint gives as `kind`.
	Name() string
	Traits() grain.Traits
	// Keys lists what its grains take, beyond the keys of every grain.
	Keys() []Key
}
