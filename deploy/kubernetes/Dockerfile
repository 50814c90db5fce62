# From the top of the repository:
#     docker build -f deploy/kubernetes/Dockerfile -t die1va-dask:0.5.0 .
FROM python:3.11-slim

COPY pyproject.toml README.md /src/
COPY die1va_dask /src/die1va_dask
RUN pip install --no-cache-dir /src && rm -r /src

# The pods can write only to /tmp and to their volume.
ENV HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
USER 1000:1000
WORKDIR /data
CMD ["die1va", "--help"]
