FROM jaegertracing/jaeger:2.20.0
ENV JAEGER_LISTEN_HOST=0.0.0.0
HEALTHCHECK --interval=10s CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:16686/"]
