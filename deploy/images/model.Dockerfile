# The demo model, which answers until a provider's key is set.
ARG CONVERT_BASE=debian:bookworm-slim
# The digest covers amd64 and arm64.
ARG SERVER_BASE=ghcr.io/ggml-org/llama.cpp:server-b9935@sha256:295dc9897fa8a643e4a513fbcaada51d3b8db4b0afa4fda7aeae2386757de58b

# A host with no registry runs the same converter, so both kinds of image hold the same weights.
FROM ${CONVERT_BASE} AS convert
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY model-requirements.txt /
RUN python3 -m venv /venv && /venv/bin/pip install --no-cache-dir --requirement /model-requirements.txt
COPY convert_model.py /
RUN HF_HOME=/download /venv/bin/python /convert_model.py /model.gguf && rm -r /download

FROM ${SERVER_BASE}
COPY --from=convert /model.gguf /model.gguf
USER 65534
