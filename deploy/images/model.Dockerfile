# The demo model, which answers until a provider's key is set.
FROM ghcr.io/ggml-org/llama.cpp:server
ADD https://huggingface.co/HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/resolve/main/smollm2-360m-instruct-q8_0.gguf /model.gguf
RUN chmod 644 /model.gguf
USER 65534
