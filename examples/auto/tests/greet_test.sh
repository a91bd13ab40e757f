#!/bin/sh
set -e
test "$(sh src/greet.sh)" = "Hello, world"
