package main

import "github.com/spf13/cobra"

func (a *app) envCommand() *cobra.Command {
	env := group("env", "Launch, change, inspect and end environments", `
  torq env start blueprints/web.yaml -n demo
  torq env outputs demo
  torq env end demo`)
	env.Aliases = []string{"environment"}
	env.Long = env.Short + ". ENV is an environment's name or id."
	for _, section := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Launch and end:", []*cobra.Command{a.startCommand(), a.extendCommand(), a.cancelCommand(), a.retryCommand(), a.endCommand()}},
		{"Change:", []*cobra.Command{a.updateCommand(), a.rollbackCommand(), a.driftCommand()}},
		{"Approve:", []*cobra.Command{a.planCommand(), a.approveCommand(), a.rejectCommand()}},
		{"Inspect:", []*cobra.Command{a.listCommand(), a.getCommand(), a.outputsCommand(), a.logsCommand(), a.historyCommand(), a.stateCommand(), a.waitCommand()}},
	} {
		env.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, command := range section.commands {
			command.GroupID = section.title
			env.AddCommand(command)
		}
	}
	return env
}
