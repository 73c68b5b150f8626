# The abuse recipe in front of two web servers, at http://localhost:8080.
#
#   docker compose up --build
#   docker compose exec stickler cat /var/lib/stickler/admin.token    # for http://127.0.0.1:9180
#   docker compose exec stickler stickler bans
#
# Docker's NAT can hide client addresses: from the host itself, with Docker
# Desktop and with rootless Docker, every client arrives as the gateway, and one
# ban shuts them all out. Check with "stickler top". On a Linux server,
# "network_mode: host" keeps the addresses.
services:
  stickler:
    build: .
    ports:
      - "8080:8080"
      - "127.0.0.1:9180:9180"
    volumes:
      - ./examples/recipe.cfg:/etc/stickler/haproxy.cfg:ro
      - data:/var/lib/stickler
    restart: unless-stopped
  api01:
    image: httpd:2.4
  api02:
    image: httpd:2.4

volumes:
  data:
