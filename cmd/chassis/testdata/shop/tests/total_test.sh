. ./src/cart.sh

status=0
expect() {
  want=$1
  shift
  got=$(total "$@")
  if [ "$got" = "$want" ]; then
    echo "ok    total $* = $got"
  else
    echo "FAIL  total $* = $got, want $want"
    status=1
  fi
}

expect 119 100
expect 1189 999
expect 1784 1000 499
exit $status
