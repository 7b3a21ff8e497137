# signal.sh SIGNAL WHERE... signals agents that agent.sh started.
signal=$1
shift
for where; do kill -s "$signal" "$(cat ".$where.pid")"; done
