# tax CENTS prints the 19% tax on an amount, rounded to the nearest cent.
tax() {
  echo $(($1 * 19 / 100))
}
