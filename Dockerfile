FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION=$VERSION

FROM debian:bookworm-slim
RUN useradd --system --uid 10001 stickler && install -d -m 700 -o stickler /var/lib/stickler
COPY --from=build /src/bin/stickler /usr/local/bin/stickler
USER stickler
# Inside a container, loopback cannot be published. Publish port 9180 on the host's loopback only.
ENV STICKLER_DATA_DIR=/var/lib/stickler STICKLER_ADMIN=0.0.0.0:9180
VOLUME /var/lib/stickler
EXPOSE 8080 9180
ENTRYPOINT ["stickler"]
CMD ["serve", "-f", "/etc/stickler/haproxy.cfg"]
