# The one image that every role runs from. It avoids BuildKit syntax, so that older engines build it too.
ARG BUILD_BASE=rust:1.95-bookworm
ARG RUNTIME_BASE=debian:bookworm-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
# A base made for a host with no registry has the binary already.
RUN [ -x /out/bin/guildhall ] || cargo install --locked --path services/cli --root /out

FROM ${RUNTIME_BASE}
# More Debian packages for the agents' `exec`, such as "nodejs jq".
ARG EXTRA_PACKAGES=""
RUN packages="ca-certificates git openssh-client python3 socat tzdata ${EXTRA_PACKAGES}"; \
    dpkg -s $packages >/dev/null 2>&1 \
    || { apt-get update && apt-get install -y --no-install-recommends $packages && rm -rf /var/lib/apt/lists/*; }
RUN useradd --uid 10001 --user-group --home-dir /tmp guildhall && install -d -o guildhall -g guildhall /guildhall
COPY deploy/entrypoint /usr/local/bin/entrypoint
# COPY keeps the checkout's mode, which a strict umask or a Windows drive may have changed.
RUN chmod 755 /usr/local/bin/entrypoint
COPY --from=build /out/bin/guildhall /usr/local/bin/guildhall
ENV GUILDHALL_HOME=/guildhall HOME=/tmp
USER 10001:10001
ENTRYPOINT ["entrypoint", "guildhall"]
