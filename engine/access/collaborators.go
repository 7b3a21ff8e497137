package access

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/store"
)

// CollaboratorsOf lists an environment's collaborators, beginning with the person that it was launched for.
func CollaboratorsOf(details store.Details) []string {
	if details.OnBehalfOf == "" {
		return details.Collaborators.People
	}
	return append([]string{details.OnBehalfOf}, details.Collaborators.People...)
}

// SharedWith describes the collaborators, for the history.
func SharedWith(details store.Details) string {
	if details.Collaborators.AllMembers {
		return "all members of the space"
	}
	return strings.Join(CollaboratorsOf(details), ", ")
}

func (c Caller) collaboratesOn(env *store.Environment) bool {
	return env.Details.Collaborators.AllMembers || slices.ContainsFunc(CollaboratorsOf(env.Details), c.matchesCollaborator(env.Details))
}

// matchesCollaborator returns a test of whether a collaborator is the caller. A collaborator that was bound to a user
// matches that user only. An unbound one matches whoever has the name or email now.
func (c Caller) matchesCollaborator(details store.Details) func(person string) bool {
	return func(person string) bool {
		if id, bound := details.UserIDs[person]; bound {
			return id == c.ID()
		}
		return c.IsKnownAs(person)
	}
}

// BindCollaborators records which user or token each collaborator's name or email refers to now.
func BindCollaborators(tx *store.Tx, details *store.Details) error {
	tokens, err := tx.Tokens()
	if err != nil {
		return err
	}
	// The person that it was launched for keeps their first binding.
	behalf, wasBound := details.UserIDs[details.OnBehalfOf]
	details.UserIDs = map[string]string{}
	for _, person := range CollaboratorsOf(*details) {
		if wasBound && person == details.OnBehalfOf {
			details.UserIDs[person] = behalf
			continue
		} else if slices.ContainsFunc(tokens, func(token Token) bool { return token.Name == person }) {
			details.UserIDs[person] = Caller{Name: person}.ID()
		}
		names, err := tx.UsersKnownAs(person)
		if err != nil {
			return err
		}
		for _, name := range names {
			user, err := tx.User(name)
			if err != nil {
				return err
			} else if asCaller(user).IsKnownAs(person) {
				details.UserIDs[person] = user.ID
			}
		}
	}
	return nil
}

// stopSharingWith takes a user off the collaborators of every environment.
func stopSharingWith(tx *store.Tx, user Caller) error {
	shared, err := tx.SharedEnvironments()
	for _, found := range shared {
		isUser := user.matchesCollaborator(found.Details)
		if !slices.ContainsFunc(CollaboratorsOf(found.Details), isUser) {
			continue
		}
		env, err := tx.Environment(found.ID)
		if err != nil {
			return err
		}
		env.Details.Collaborators.People = slices.DeleteFunc(env.Details.Collaborators.People, isUser)
		if isUser(env.Details.OnBehalfOf) {
			env.Details.OnBehalfOf = ""
		}
		if err := tx.SaveDetails(env); err != nil {
			return err
		}
	}
	return err
}
