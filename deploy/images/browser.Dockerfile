# Guildhall's image with Chromium, and with a font that has Hangul.
ARG IMAGE=guildhall
FROM ${IMAGE}
USER 0
RUN apt-get update && apt-get install -y --no-install-recommends chromium-headless-shell fonts-nanum \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
