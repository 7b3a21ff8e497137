// Package engine carries out what people and agents ask of environments, and what their deadlines demand.
//
// Every event takes one path, Engine.change in event.go: load the environment in a transaction, record the event,
// have lifecycle.Decide work out what follows, and save it all with its history. Templates are rendered between
// transactions. No progress lives in a goroutine, so the sweep can finish whatever a crash left.
//
// People call the methods of [Engine], and agents those of [AgentSession]. A parameter named ref is an environment's
// id or name, and patience is the longest that a call waits for news.
//
// The first word of a file's name is its subject:
//
//	access       roles, users, tokens, sign-ins and the audit log
//	space        spaces, with their parameters, credentials and webhooks
//	catalog      connected repositories, and the blueprints that they offer
//	source       git mirrors, snapshots, and the pins that tie a grain to one
//	env          launching an environment, the commands on it, and what callers see of it
//	render       from a blueprint to instances, and from templates to their values
//	gate         the plans and questions that wait for approval, and the answers
//	update       updates and rollbacks: propose, rehearse in memory, run what differs
//	inspection   plans that change nothing: dry runs, drift, previews of a teardown
//	agent        agents, their processes, and which may take a grain
//	run          leasing a run, what it is given, and what it reports
//	state        whose a Terraform state is, its versions, and their recovery
//	provisioner  rendering provisioners, and how far they have come
//	server       the sweep, background jobs, wake-ups, retention and metrics
package engine
