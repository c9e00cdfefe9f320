# The HTTP service. See docs/service.md.
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/netra-ocr
RUN /opt/netra-ocr/bin/pip install --no-cache-dir "/source[cpu,serve]"

FROM python:3.14-slim
COPY --from=build /opt/netra-ocr /opt/netra-ocr
RUN useradd --uid 10001 --user-group --create-home netra
RUN install --directory --owner 10001 --group netra --mode 700 /data
ENV PATH=/opt/netra-ocr/bin:$PATH
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "from http.client import HTTPConnection; connection = HTTPConnection('127.0.0.1', 8000); connection.request('GET', '/health'); assert connection.getresponse().status == 200"]
# A published port does not reach the container's loopback, so the server refuses to start without an API key.
ENTRYPOINT ["netra-ocr", "serve", "--host", "0.0.0.0", "--data-dir", "/data"]
