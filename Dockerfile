FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 \
    RAG_DATA_DIR=/data \
    RAG_CACHE_DIR=/models

# As constraints, the pins leave out the packages that only the tests need.
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/requirements.txt '/source[speech]'

# For the letters of a chart that is downloaded as PNG.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-dejavu-core \
    && rm -rf /var/lib/apt/lists/*

RUN useradd --create-home --uid 10001 footnote \
    && install --directory --owner footnote --group footnote --mode 700 /data /models
USER 10001
WORKDIR /home/footnote

# The first start downloads the models.
HEALTHCHECK --interval=30s --timeout=10s --start-period=15m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 7860); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]

# Without --in-container, which compose.yaml adds, a carelessly published port reaches nothing.
ENTRYPOINT ["rag"]
CMD ["serve", "--no-browser"]
