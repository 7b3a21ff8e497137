// Package environments is the list of environments, and the live page of each.
//
// The page is rendered whole on the server, and works as it is. With a script, one stream of events brings
// it again after each change, and the end of its log; live.js alters only what differs. So a new section or
// command needs no script: add it to page.templ, or to commands.
package environments

import "github.com/torq-env/torq/web/internal/site"

func Mount(s *site.Site) {
	const all, one = "/spaces/{space}/environments", "/spaces/{space}/environments/{id}"
	s.Handle("GET "+all, showList)
	s.Handle("GET "+one, showPage)
	s.Handle("GET "+one+"/events", stream)
	s.Handle("GET "+one+"/history", showHistory)
	s.Handle("GET "+one+"/log", showLog)
	s.Handle("GET "+one+"/log.txt", downloadLog)
	s.Handle("GET "+one+"/outputs.json", downloadOutputs)
	s.Handle("POST "+one+"/reveal", reveal)
	s.Handle("GET "+one+"/update", showUpdate)
	s.Handle("POST "+one+"/update", update)
	s.Handle("GET "+one+"/revisions", showRevisions)
	s.Handle("POST "+one+"/rollback", rollBack)
	s.Handle("POST "+one+"/find-drift", findDrift)
	s.Handle("POST "+one+"/preview-teardown", previewTeardown)
	s.Handle("GET "+one+"/inspections/{number}", showInspection)
	for name, command := range commands {
		s.Handle("POST "+one+"/"+name, command.handle)
	}
}
