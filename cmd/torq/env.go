package main

import "github.com/spf13/cobra"

func (a *app) envCommand() *cobra.Command {
	env := group("env", "Launch, change, inspect and end environments", `
  torq env start blueprints/web.yaml -n demo
  torq env outputs demo
  torq env end demo`)
	env.Aliases = []string{"environment"}
	env.Long = env.Short + ". ENV is an environment's name or id."
	addSection(env, "Launch and end:", a.envStartCommand(), a.envExtendCommand(), a.envCancelCommand(), a.envRetryCommand(), a.envEndCommand())
	addSection(env, "Change:", a.envUpdateCommand(), a.envRollbackCommand(), a.envDriftCommand())
	addSection(env, "Approve:", a.envPlanCommand(), a.envApproveCommand(), a.envRejectCommand())
	addSection(env, "Inspect:", a.envListCommand(), a.envGetCommand(), a.envOutputsCommand(), a.envLogsCommand(), a.envHistoryCommand(), a.envStateCommand(), a.envWaitCommand())
	return env
}
