// Package simulation tests the engine and the store against a world that a seed makes up: a blueprint,
// people, agents, a network that loses, delays and repeats, and a cloud that knows what exists.
//
// One actor runs at a time, in the order of a simulated clock, and every choice comes from the seed, so
// a seed always plays the same way. A storm of faults is followed by a calm, in which the environment
// has to come to rest and end. The rules, in rules_test.go, go by what the world saw.
package simulation
