# A scripted worker, and no model. Its behaviour follows from the run's inputs, the
# stage, the item and the refusals of its results, so that a fault does not change it.
set -eu

finish() {
	echo "{\"cost_usd\": 0.1, \"output_tokens\": 100}" >"$CHASSIS_OUT/usage.json"
	echo "$1" >"$CHASSIS_OUT/result.json"
	exit
}

echo "scripted worker: $CHASSIS_RUN $CHASSIS_STAGE ${ITEM:-}"
# Chassis has to end this.
setsid sleep 3600 </dev/null >/dev/null 2>&1 &
sleep "$CHASSIS_INPUT_PAUSE"
[ -z "${FIRST_HANGS:-}" ] || [ "$CHASSIS_ATTEMPT" != 1 ] || sleep 3600

if [ "$CHASSIS_STAGE" = audit ]; then
	finish "{\"outcome\": \"pass\", \"commit\": \"$CHASSIS_COMMIT\"}"
fi

task=$(cat "$CHASSIS_TASK")
if [ -n "${NEEDS:-}" ] && ! echo "$task" | grep -q '"approve"'; then
	finish "{\"outcome\": \"needs_scope\", \"paths\": [\"$NEEDS/**\"], \"reason\": \"The script writes there.\"}"
fi

# The task quotes the requirement's message once for each refusal.
refused=$(echo "$task" | grep -o "is not yet good" | wc -l)
good=true
[ "$refused" -ge "${REFUSALS:-0}" ] || good=false

folder=${NEEDS:-work}/$CHASSIS_RUN
mkdir -p "$folder"
echo "$CHASSIS_STAGE good=$good" >>"$folder/${ITEM:-$CHASSIS_STAGE}"
finish "{\"outcome\": \"done\", \"good\": $good, \"refused\": $refused}"
