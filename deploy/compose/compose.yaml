# MySQL, Redis and Tailrace, to try them together. See docs/deploy.md.
name: tailrace

services:
  mysql:
    image: mysql:8.4
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?choose a password for root}
      MYSQL_USER: tailrace
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?choose a password for the user tailrace}
    volumes:
      - ./mysql:/docker-entrypoint-initdb.d:ro
      - mysql:/var/lib/mysql
    healthcheck:
      # Over TCP, which is closed while the image sets the server up.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 2s
      retries: 60

  redis:
    image: redis:8
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

  tailrace:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    environment:
      MYSQL_PASSWORD: ${MYSQL_PASSWORD}
    volumes:
      # A folder, since a mounted file does not follow an editor's save.
      - ./config:/etc/tailrace:ro
      - state:/var/lib/tailrace
      - /tmp
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      mysql: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, tailrace, status]
      interval: 10s

volumes:
  mysql:
  state:
