echo "$2 $NAME" >> "$CLOUD/journal"
while [ -e "$CLOUD/hold-$1-$NAME" ]; do sleep 0.05; done
if [ -e "$CLOUD/fail-$1-$NAME" ]; then
  echo "the cloud refuses to $1 $NAME" >&2
  exit 1
fi
if [ "$1" = create ]; then printf %s "$CONTENT" > "$CLOUD/$NAME"; else rm -f "$CLOUD/$NAME"; fi
echo "$3 $NAME" >> "$CLOUD/journal"
