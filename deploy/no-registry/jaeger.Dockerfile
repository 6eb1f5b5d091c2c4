# The packaged Jaeger, 1.31, has no OTLP receiver, so a bridge stands in front of it.
FROM guildhall-base
COPY . /opt/jaeger
ENV PYTHONPATH=/opt/jaeger/python
USER 65534
HEALTHCHECK --interval=10s CMD socat /dev/null TCP:127.0.0.1:4317 && socat /dev/null TCP:127.0.0.1:16686
CMD ["sh", "-c", "python3 /opt/jaeger/otlp_bridge.py & exec /opt/jaeger/jaeger-all-in-one --collector.zipkin.host-port=127.0.0.1:9411 --memory.max-traces=20000 --log-level=warn"]
