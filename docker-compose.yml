# Guildhall's seven roles, with Redis, Jaeger and a demo model. docs/running.md explains it.

# scripts/cli reads this block too, up to the empty line. A value is plain, or else it is all `${NAME:-default}`.
x-environment: &environment
  # The service fills in the password, which does not exist until `init` has run.
  GUILDHALL_REDIS_URL: redis://:$${GUILDHALL_REDIS_PASSWORD}@redis:6379
  GUILDHALL_HOST_HOME: ${GUILDHALL_HOME:-./home}
  GUILDHALL_HTTP_ADDR: 0.0.0.0:7700
  GUILDHALL_GATEWAY_ADDR: gateway:7701
  GUILDHALL_ROUTER_ADDR: router:7702
  GUILDHALL_RUNTIME_ADDR: runtime:7703
  GUILDHALL_TOOLS_ADDR: tools:7704
  GUILDHALL_MEMORY_ADDR: memory:7705
  GUILDHALL_SCORER_ADDR: scorer:7706
  GUILDHALL_WORKFLOW_ADDR: workflow:7707
  GUILDHALL_DEMO_MODEL_URL: http://model:8080/v1
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4317
  # `init` writes it into a new config.
  TZ: ${TZ:-UTC}

x-home: &home ${GUILDHALL_HOME:-./home}:/guildhall
x-home-read-only: &home-read-only ${GUILDHALL_HOME:-./home}:/guildhall:ro
# Only memory and tools see the workspaces.
x-no-workspaces: &no-workspaces
  type: tmpfs
  target: /guildhall/workspaces

x-container: &container
  image: ${GUILDHALL_IMAGE:-guildhall}
  # Root only until deploy/entrypoint has changed to the home's owner.
  user: "0"
  init: true
  cap_drop: [ALL]
  cap_add: [SETUID, SETGID, KILL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment

x-role: &role
  <<: *container
  restart: unless-stopped
  stop_grace_period: 30s
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes: [*home-read-only, *no-workspaces]
  depends_on:
    redis: { condition: service_healthy }
  logging: &logging
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-maker: &maker
  <<: *container
  cap_add: [SETUID, SETGID, KILL, CHOWN, DAC_OVERRIDE]

services:
  # Makes the home and its secrets, if they are missing, and Redis's settings.
  init:
    <<: *maker
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: { EXTRA_PACKAGES: "${EXTRA_PACKAGES:-}" }
    entrypoint: [sh, -c, "entrypoint guildhall init && entrypoint guildhall redis-config >/redis/redis.conf"]
    volumes: [*home, "./docker-compose.yml:/checkout:ro", "redis-config:/redis"]

  gateway:
    <<: *role
    command: [serve, gateway, --listen, "0.0.0.0:7701"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, gateway, --at, "127.0.0.1:7701"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7700:7700", "${GUILDHALL_BIND:-127.0.0.1}:7701:7701"]

  router:
    <<: *role
    command: [serve, router, --listen, "0.0.0.0:7702"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, router, --at, "127.0.0.1:7702"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7702:7702"]
    volumes: [*home, *no-workspaces]

  runtime:
    <<: *role
    command: [serve, runtime, --listen, "0.0.0.0:7703"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, runtime, --at, "127.0.0.1:7703"], interval: 10s }
    # These come from the shell or from .env beside this file. When they are empty, the home's .env is read.
    environment:
      <<: *environment
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      GEMINI_API_KEY: ${GEMINI_API_KEY:-}
      OPENROUTER_API_KEY: ${OPENROUTER_API_KEY:-}

  # Replicas can't share a published port, so this one passes it on to them.
  runtime-port:
    image: ${GUILDHALL_IMAGE:-guildhall}
    entrypoint: [socat, "TCP-LISTEN:7703,fork,reuseaddr,nodelay", "TCP:runtime:7703,nodelay"]
    init: true
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on: [runtime]
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7703:7703"]

  tools:
    <<: *role
    # With the last two, Docker's seccomp profile lets the sandbox make namespaces. deploy/entrypoint gives them up.
    # Under rootless Docker the service stays root, and needs SETPCAP for that and SETFCAP for a user namespace.
    cap_add: [SETUID, SETGID, KILL, SETPCAP, SETFCAP, SYS_ADMIN, SYS_CHROOT]
    # Docker's own AppArmor profile refuses every mount.
    security_opt: ["no-new-privileges:true", "apparmor=${GUILDHALL_APPARMOR:-unconfined}"]
    command: [serve, tools, --listen, "0.0.0.0:7704"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, tools, --at, "127.0.0.1:7704"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7704:7704"]
    volumes: [*home]
    pids_limit: 2048

  memory:
    <<: *role
    command: [serve, memory, --listen, "0.0.0.0:7705"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, memory, --at, "127.0.0.1:7705"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7705:7705"]
    volumes: [*home]

  scorer:
    <<: *role
    command: [serve, scorer, --listen, "0.0.0.0:7706"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, scorer, --at, "127.0.0.1:7706"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7706:7706"]

  workflow:
    <<: *role
    command: [serve, workflow, --listen, "0.0.0.0:7707"]
    healthcheck: { test: [CMD, entrypoint, guildhall, health, workflow, --at, "127.0.0.1:7707"], interval: 10s }
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:7707:7707"]
    volumes: [*home, *no-workspaces]

  redis:
    image: guildhall-redis
    build: { context: deploy/images, dockerfile: redis.Dockerfile }
    command: [redis-server, /redis/redis.conf]
    restart: unless-stopped
    depends_on:
      init: { condition: service_completed_successfully }
    volumes: ["redis-data:/data", "redis-config:/redis:ro"]
    healthcheck:
      test: ["CMD-SHELL", "REDISCLI_AUTH=$$(sed -n 's/^requirepass //p' /redis/redis.conf) redis-cli ping | grep -q PONG"]
      interval: 3s
      retries: 40
    logging: *logging

  jaeger:
    image: guildhall-jaeger
    build: { context: deploy/images, dockerfile: jaeger.Dockerfile }
    restart: unless-stopped
    # It keeps traces in memory.
    mem_limit: 2g
    ports: ["${GUILDHALL_BIND:-127.0.0.1}:16686:16686"]
    logging: *logging

  model:
    image: guildhall-model
    build: { context: deploy/images, dockerfile: model.Dockerfile }
    # With --jinja, the model's own template lays out the prompt, which tool calls need.
    command: [--model, /model.gguf, --host, 0.0.0.0, --port, "8080", --jinja, --temp, "0", --ctx-size, "8192", --parallel, "1"]
    restart: unless-stopped
    # It listens before it has loaded the model. bash is the one client that both of its images have.
    healthcheck:
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/8080 && printf "GET /health HTTP/1.0\r\n\r\n" >&3 && head -n 1 <&3 | grep -q 200']
      interval: 5s
      start_period: 5m
    logging: *logging

  # Waits until a message can be answered, and says how to send one.
  welcome:
    <<: *container
    entrypoint: [entrypoint, sh, -c, 'guildhall welcome --host "$$0" && exec "$$@"', "${GUILDHALL_BIND:-127.0.0.1}"]
    # It stays afterwards, because `up --wait` takes a container that has ended for a failure. `run welcome true` ends.
    # /dev/shm is empty at every start, so the mark can't be left from an earlier one.
    command: [sh, -c, "touch /dev/shm/welcomed && exec sleep infinity"]
    healthcheck: { test: [CMD, test, -e, /dev/shm/welcomed], interval: 5s, start_period: 3m }
    volumes: [*home-read-only]
    depends_on:
      gateway: { condition: service_started }
      model: { condition: service_healthy }

  # What ./guildhall runs. For speed, scripts/cli starts the same container without Compose, so change both together.
  cli:
    <<: *maker
    profiles: [cli]
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: [*home, "./docker-compose.yml:/checkout:ro"]

volumes:
  redis-config:
  redis-data:
