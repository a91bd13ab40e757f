# A scripted worker for the contract profile. Its run's name says how the audits end.
answer() { echo "$1" >"$CHASSIS_OUT/result.json"; }
audit() { answer "{\"outcome\": \"$1\", \"commit\": \"$CHASSIS_COMMIT\", \"criteria\": [{\"met\": $2, \"evidence\": \"src/orders.txt\"}], \"changes\": [$3]}"; }
case $CHASSIS_ROLE/$CHASSIS_RUN/$CHASSIS_ATTEMPT in
capability_auditor/*) answer '{"outcome": "fail", "missing": ["psql"]}' ;;
worker/objected/2) answer '{"outcome": "cannot"}' ;;
worker/*) echo "$CHASSIS_RUN" >>src/orders.txt && answer '{"outcome": "done"}' ;;
auditor/objected/*) audit request_changes false '"Write the rows."' ;;
auditor/*) audit pass true '' ;;
esac
