# From the repository's root: docker build -f deploy/Dockerfile -t chassis .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which the binary takes its version.
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /chassis ./cmd/chassis

FROM debian:trixie-slim
# PostgreSQL's programs are for the clones that migrations are tried on. Debian's own cluster is not wanted.
RUN mkdir -p /etc/postgresql-common/createcluster.d \
 && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.d/chassis.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client postgresql tini \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/chassis chassis
COPY --from=build /chassis /usr/local/bin/chassis

USER 10001:10001
ENV HOME=/var/lib/chassis CHASSIS_LISTEN=0.0.0.0:7420
WORKDIR /var/lib/chassis
VOLUME /var/lib/chassis
EXPOSE 7420
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m \
  CMD curl --fail --silent --insecure --noproxy '*' "http${CHASSIS_TLS_CERT:+s}://127.0.0.1:7420/healthz" || exit 1
# tini reaps orphans, and passes SIGTERM to the server alone.
ENTRYPOINT ["tini", "--", "chassis"]
CMD ["serve"]
