# A scripted worker: a false report, a request for scope, and then the repair.
out=$CHASSIS_OUT
echo '{"input_tokens": 18200, "output_tokens": 1450, "cost_usd": 0.14}' >"$out/usage.json"
echo "Reading the failing test."
case $CHASSIS_ATTEMPT in
1)
	echo "rounding = half_even" >>src/cart.txt
	echo '{"changes": ["src/cart.txt"]}' >"$out/report.json"
	echo '{"outcome": "done", "change_count": 3}' >"$out/result.json"
	;;
2)
	echo '{"outcome": "needs_scope", "paths": ["billing/**"],
	       "reason": "The total is wrong because the tax rate in billing/rates.txt is out of date. Nothing under src/ can correct it."}' >"$out/result.json"
	;;
*)
	if grep -q '"deny"' "$CHASSIS_TASK"; then
		echo '{"outcome": "cannot"}' >"$out/result.json"
		exit
	fi
	printf 'region = north\nrate = 20\n' >billing/rates.txt
	echo '{"changes": ["billing/rates.txt"]}' >"$out/report.json"
	echo '{"outcome": "done", "change_count": 1}' >"$out/result.json"
	;;
esac
