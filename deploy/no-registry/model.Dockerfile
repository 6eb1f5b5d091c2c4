FROM guildhall-base
COPY llama /opt/llama
COPY model.gguf /model.gguf
USER 65534
HEALTHCHECK --interval=10s CMD socat /dev/null TCP:127.0.0.1:8080
ENTRYPOINT ["/opt/llama/bin/llama-server"]
