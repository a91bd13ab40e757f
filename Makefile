.PHONY: demo chaos chaos-short test test-race test-needs test-agents build lint generate check-generated bench bench-parts dist check-install fuzz

# Chassis needs no C code, and without it the binary is static.
export CGO_ENABLED := 0

# The two commands that need nothing but Go. Each installs what it lacks, and says so.
demo: build
	@scripts/need.sh git postgres sandbox
	bin/chassis demo $(if $(LISTEN),--listen $(LISTEN))

# Many tests wait for a lease or a process, so more run at once than there are cores. .ci/run vets.
TEST_FLAGS := -count=1 -vet=off -p 3 -parallel 3 -timeout 45m
# Where need.sh has said that a second PostgreSQL cannot be had, the tests on it are skipped. CI stops there instead.
TEST_ENV = GOGC=400 $(if $(CHASSIS_TEST_NEWER_POSTGRES_BIN)$(shell ls .cache/postgres-newer/bin/postgres 2>/dev/null),,CHASSIS_TEST_NEWER_POSTGRES_BIN=none)
# Packages start in the order given. One that is long, or that mostly waits, would leave a core idle at the end.
FIRST := ./cmd/chassis ./web ./runner ./storage ./storage/cluster ./runner/surface/capture ./runner/surface/clone \
	./runner/sandbox ./runner/notify ./runner/process ./runner/builtin ./runner/workspace

# Go's cache holds no linked test. One that is kept with -o is linked again only when it has changed.
# It is named after its folder, so no two packages may share a name.
test: test-needs
	$(TEST_ENV) go test -o .cache/tests/ -ldflags='-s -w' $(TEST_FLAGS) $(FIRST) ./...

# The same under the race detector, but for domain/, which starts no goroutine: a test there sees to that.
test-race: test-needs
	@scripts/need.sh cc
	$(TEST_ENV) CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race $(TEST_FLAGS) $(FIRST) $$(go list ./... | grep -v '^chassis/domain')

test-needs:
	@scripts/need.sh git postgres sandbox chromium curl node-modules pgbouncer newer-postgres

# The real agent CLIs against a scripted model server, in a network with only loopback.
test-agents:
	@scripts/need.sh git postgres sandbox chromium node namespaces
	scripts/test-agents.sh

# Three nodes under faults. SEED plays a schedule again, and UNFENCED=1 removes the fence, which must fail.
chaos: RUNS ?= 200
chaos-short: RUNS ?= 21
chaos chaos-short:
	@scripts/need.sh git postgres sandbox
	go test -vet=off -tags chaos -count=1 -v -timeout 60m ./chaos -runs $(RUNS) $(if $(SEED),-seed $(SEED)) $(if $(UNFENCED),-unfenced)

build:
	go build -o bin/chassis ./cmd/chassis

lint:
	@scripts/need.sh golangci-lint
	.cache/lint/bin/golangci-lint run ./...
	cd bench && go build -o /dev/null . && go vet . && ../.cache/lint/bin/golangci-lint run ./...

generate:
	@scripts/need.sh node
	scripts/generate.sh

check-generated:
	@scripts/need.sh node
	scripts/check-generated.sh

# The engine against its targets and a peer. MEASURES chooses among them, as MEASURES='one many'.
bench: build
	@scripts/need.sh git postgres
	go -C bench run . $(MEASURES)

# The benchmarks that lie beside the tests.
bench-parts:
	@scripts/need.sh git postgres sandbox newer-postgres
	go test -p 1 -run '^$$' -bench . -timeout 60m ./...

# Archives and their checksums, in dist/. TARGETS chooses among them, as TARGETS='native darwin/arm64'.
dist:
	go run ./scripts/dist $(if $(VERSION),-version $(VERSION)) $(TARGETS)

check-install:
	@scripts/need.sh git postgres sandbox
	scripts/check-install.sh

# Each fuzz target for FUZZTIME. FUZZ chooses among them, as FUZZ=archive.
fuzz:
	scripts/fuzz.sh
