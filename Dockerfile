FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/remora && /opt/remora/bin/pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home remora && install -d -o remora /models
COPY --from=build /opt/remora /opt/remora
# With PostgreSQL the home is a cache. It is no volume, so that it goes with its container.
ENV PATH=/opt/remora/bin:$PATH REMORA_HOME=/home/remora/node REMORA_PORT=7070 REMORA_JSON_LOGS=true HF_HOME=/models
USER remora
# The first start downloads the embedding model.
HEALTHCHECK --interval=15s --start-period=10m \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 7070); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["remora"]
CMD ["serve"]
