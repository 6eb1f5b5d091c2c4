# The one image that every role runs from. It avoids BuildKit syntax, so that older engines build it too.
ARG BUILD_BASE=rust:1.95-bookworm
ARG RUNTIME_BASE=debian:bookworm-slim
# Debian's own Node is older than skills expect, and its `fetch` can't be sent through a proxy.
ARG NODE_BASE=node:24-bookworm-slim

# The manifests with empty sources. This stage's result changes only when a manifest does.
FROM ${BUILD_BASE} AS skeleton
WORKDIR /src
COPY . .
RUN mkdir /skeleton \
    && find . \( -name 'Cargo.*' -o -name lib.rs -o -name main.rs -o -name build.rs \) -exec cp --parents -t /skeleton {} + \
    && find /skeleton -name '*.rs' | while read -r file; do echo 'fn main() {}' >"$file"; done

# A base made for a host with no registry has the binary already, and builds nothing.
FROM ${BUILD_BASE} AS build
WORKDIR /src
# The dependencies get a layer of their own, which a change to our code does not rebuild.
COPY --from=skeleton /skeleton .
RUN [ -x /out/bin/guildhall ] || cargo build --locked --release --bin guildhall
COPY . .
# Cargo goes by file times, and would take the real sources to be older than what the empty ones built.
RUN [ -x /out/bin/guildhall ] || { find proto services -name '*.rs' -exec touch {} + \
    && cargo build --locked --release --bin guildhall && install -D target/release/guildhall /out/bin/guildhall; }

FROM ${NODE_BASE} AS node
RUN rm -rf /usr/local/include /usr/local/share /usr/local/bin/yarn* /usr/local/bin/docker-entrypoint.sh

FROM ${RUNTIME_BASE}
# What the services need, and what most skills need. deploy/no-registry/build reads these three lines.
ARG SERVICE_PACKAGES="ca-certificates git mount openssh-client python3 socat tzdata"
ARG SKILL_PACKAGES="bc curl jq make procps python-is-python3 python3-pip python3-requests python3-venv python3-yaml unzip"
ARG UV_VERSION="0.14.0"
# More Debian packages for the agents' `exec`, such as "ffmpeg gh".
ARG EXTRA_PACKAGES=""
RUN packages="${SERVICE_PACKAGES} ${SKILL_PACKAGES} ${EXTRA_PACKAGES}"; \
    dpkg -s $packages >/dev/null 2>&1 \
    || { apt-get update && apt-get install -y --no-install-recommends $packages && rm -rf /var/lib/apt/lists/*; }
RUN command -v uv || pip install --no-cache-dir --break-system-packages --only-binary :all: "uv==${UV_VERSION}"
COPY --from=node /usr/local/ /usr/local/
RUN useradd --uid 10001 --user-group --home-dir /tmp guildhall && install -d -o guildhall -g guildhall /guildhall
COPY deploy/entrypoint /usr/local/bin/entrypoint
# COPY keeps the checkout's mode, which a strict umask or a Windows drive may have changed.
RUN chmod 755 /usr/local/bin/entrypoint
COPY --from=build /out/bin/guildhall /usr/local/bin/guildhall
ENV GUILDHALL_HOME=/guildhall HOME=/tmp
USER 10001:10001
ENTRYPOINT ["entrypoint", "guildhall"]
