FROM guildhall-base
COPY llama /opt/llama
COPY model.gguf /model.gguf
USER 65534
ENTRYPOINT ["/opt/llama/bin/llama-server"]
