FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION=$VERSION

FROM debian:bookworm-slim
# Subscriptions and webhooks need the certificates.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
RUN groupadd --gid 10001 stickler && useradd --uid 10001 --gid 10001 --home-dir /var/lib/stickler --shell /usr/sbin/nologin stickler \
 && install -d -m 700 -o stickler -g stickler /var/lib/stickler
COPY --from=build /src/bin/stickler /usr/local/bin/stickler
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# Inside a container, loopback cannot be published. Publish port 9180 on the host's loopback only.
ENV STICKLER_DATA_DIR=/var/lib/stickler STICKLER_ADMIN=0.0.0.0:9180
VOLUME /var/lib/stickler
EXPOSE 8080 9180
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m CMD ["stickler", "health"]
ENTRYPOINT ["stickler"]
CMD ["serve", "-f", "/etc/stickler/haproxy.cfg"]
