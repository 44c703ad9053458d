# A Harkback server, with the default models. docs/how-to/docker.md says how to run it.

FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/harkback
RUN /opt/harkback/bin/pip install --no-cache-dir '.[postgres,server]'
RUN HARKBACK_MODELS=/data/models /opt/harkback/bin/harkback models fetch

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --home-dir /data harkback && install -d -o 10001 -g 10001 /data
COPY --from=build /opt/harkback /opt/harkback
COPY --from=build --chown=10001:10001 /data /data
ENV PATH=/opt/harkback/bin:$PATH HARKBACK_MODELS=/data/models HARKBACK_STORE=/data/store
USER 10001:10001
WORKDIR /data
# A new volume starts with the image's models, and keeps them through upgrades. That matters because
# a store stays with the revision of the model that it first used.
VOLUME /data
EXPOSE 8765
# Not urllib, which would go through any proxy that Docker is set up with.
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["harkback"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8765"]
