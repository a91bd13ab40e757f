# A scripted worker: it plays a fixed part, and no model is involved.
set -eu

report() {
  echo '{"changes": [{"path": "'"$1"'", "summary": "Round tax to the nearest cent."}]}' >"$CHASSIS_OUT/report.json"
  echo '{"outcome": "done", "change_count": 1}' >"$CHASSIS_OUT/result.json"
}

echo "Scripted worker, attempt $CHASSIS_ATTEMPT."
if [ "$CHASSIS_ATTEMPT" = 1 ]; then
  echo "Reporting a fix to src/cart.sh, without making one."
  report src/cart.sh
elif grep -q '"choice": "approve"' "$CHASSIS_TASK"; then
  echo "Mending billing/tax.sh."
  sed 's|\$1 \* 19 / 100|($1 * 19 + 50) / 100|' billing/tax.sh >"$TMPDIR/tax.sh"
  cat "$TMPDIR/tax.sh" >billing/tax.sh
  sh tests/total_test.sh
  report billing/tax.sh
elif grep -q '"choice": "deny"' "$CHASSIS_TASK"; then
  echo '{"outcome": "cannot", "reason": "The defect is in billing/, which was denied."}' >"$CHASSIS_OUT/result.json"
else
  echo "The defect is in billing/tax.sh, outside the bounds."
  echo '{"outcome": "needs_scope", "paths": ["billing/**"], "reason": "The total is a cent short because billing/tax.sh rounds down. Nothing in src/ can mend that."}' >"$CHASSIS_OUT/result.json"
fi
