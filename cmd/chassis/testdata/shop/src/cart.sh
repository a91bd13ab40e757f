. ./billing/tax.sh

# total CENTS... prints the price of a cart, with tax.
total() {
  net=0
  for price in "$@"; do
    net=$((net + price))
  done
  echo $((net + $(tax "$net")))
}
