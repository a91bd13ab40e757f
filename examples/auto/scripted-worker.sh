#!/bin/sh
# A scripted worker for plan.md: no model is involved. Its first go at step 2
# forgets to quote the name, which the audit finds by running the script.
set -e
answer() { printf '%s\n' "$1" >"$CHASSIS_OUT/result.json"; }
verdict() { answer "{\"outcome\": \"$1\", \"commit\": \"$CHASSIS_COMMIT\", \"criteria\": [$2], \"changes\": [$3]}"; }
met='{"met": true, "evidence": "Scripted: the scripts print what the plan says."}'
step=$(sed -n 's/.*"number": *\([0-9]*\).*/\1/p' "$CHASSIS_TASK")

case $CHASSIS_STAGE/$step/$CHASSIS_ATTEMPT in
implement/1/*) printf '#!/bin/sh\necho "Hello, ${1:-world}"\n' >src/greet.sh ;;
implement/2/1) printf '#!/bin/sh\nsh src/greet.sh $1 | tr a-z A-Z\n' >src/shout.sh ;;
implement/2/*) printf '#!/bin/sh\nsh src/greet.sh "$1" | tr a-z A-Z\n' >src/shout.sh ;;
implement/3/*)
	cat >>tests/greet_test.sh <<-'TESTS'
		test "$(sh src/greet.sh reader)" = "Hello, reader"
		test "$(sh src/shout.sh 'dear reader')" = "HELLO, DEAR READER"
	TESTS
	;;
paperwork/*) echo '- Greet by name, quietly or in capitals.' >>CHANGELOG.md ;;
esac

case $CHASSIS_STAGE in
step_audit)
	if [ "$step" = 2 ] && [ "$(sh src/shout.sh 'dear reader')" != "HELLO, DEAR READER" ]; then
		verdict request_changes '{"met": false, "evidence": "Scripted: a name with a space loses its second word."}' '"Quote the name in src/shout.sh."'
	else
		verdict pass "$met" ""
	fi
	;;
audit) verdict pass "$met, $met, $met" "" ;;
*) answer '{"outcome": "done", "report": "Scripted: greet.sh takes a name, and shout.sh prints it in capitals."}' ;;
esac
