test: sh tests/total_test.sh
write: ["src/**"]
