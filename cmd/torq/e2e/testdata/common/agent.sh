# agent.sh TOKEN-FILE WHERE ARG... becomes an agent, whose runs see $WHERE. It writes .WHERE.pid and .WHERE.log.
TORQ_TOKEN=$(cat "$1") WHERE=$2
export TORQ_TOKEN WHERE
shift 2
echo $$ > ".$WHERE.pid"
exec torq agent run "$@" 2> ".$WHERE.log"
