package access

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/store"
)

func CollaboratorsOf(details store.Details) []string {
	if details.OnBehalfOf == "" {
		return details.Collaborators.People
	}
	return append([]string{details.OnBehalfOf}, details.Collaborators.People...)
}

func SharedWith(details store.Details) string {
	if details.Collaborators.AllMembers {
		return "all members of the space"
	}
	return strings.Join(CollaboratorsOf(details), ", ")
}

func (c Caller) collaboratesOn(env *store.Environment) bool {
	return env.Details.Collaborators.AllMembers || slices.ContainsFunc(CollaboratorsOf(env.Details), c.matchesCollaborator(env.Details))
}

// matchesCollaborator tells whether a collaborator is the caller. A name that stood for nobody waits for whoever gets it.
func (c Caller) matchesCollaborator(details store.Details) func(person string) bool {
	return func(person string) bool {
		if id, bound := details.UserIDs[person]; bound {
			return id == c.ID()
		}
		return c.IsKnownAs(person)
	}
}

// BindCollaborators notes which user or token each name or email stands for now.
func BindCollaborators(tx *store.Tx, details *store.Details) error {
	tokens, err := tx.Tokens()
	if err != nil {
		return err
	}
	// Whom it was launched for is not chosen again.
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
	for i := 0; i < len(shared) && err == nil; i++ {
		isUser := user.matchesCollaborator(shared[i].Details)
		if !slices.ContainsFunc(CollaboratorsOf(shared[i].Details), isUser) {
			continue
		}
		var env *store.Environment
		if env, err = tx.Environment(shared[i].ID); err != nil {
			break
		}
		env.Details.Collaborators.People = slices.DeleteFunc(env.Details.Collaborators.People, isUser)
		if isUser(env.Details.OnBehalfOf) {
			env.Details.OnBehalfOf = ""
		}
		err = tx.SaveDetails(env)
	}
	return err
}
