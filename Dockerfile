# Two images: the default one has every command, and `--target collector` has only what a trial's pod runs.
# Any Debian or Ubuntu image with python3 (3.11 or later) and its venv module will do as the base.
ARG BASE_IMAGE=docker.io/library/python:3.12-slim

FROM ${BASE_IMAGE} AS source
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends busybox-static
COPY pyproject.toml constraints.txt README.md /src/
COPY manifests /src/manifests
COPY webhook /src/webhook
RUN python3 -m venv /opt/trialhook
ENV PATH=/opt/trialhook/bin:$PATH

FROM source AS build-collector
RUN pip install --quiet --no-cache-dir --constraint /src/constraints.txt --no-deps /src click msgspec \
    && pip uninstall --quiet --yes pip setuptools

FROM source AS build
RUN pip install --quiet --no-cache-dir --constraint /src/constraints.txt /src \
    && pip uninstall --quiet --yes pip setuptools

FROM ${BASE_IMAGE} AS runtime
LABEL org.opencontainers.image.title=trialhook \
      org.opencontainers.image.description="Turns any training Pod or Job into a trial"
# `shell: injected` copies this into images that have no shell, so it must need no library.
COPY --from=source /bin/busybox /bin/busybox
ENV PATH=/opt/trialhook/bin:$PATH
ENTRYPOINT ["trialhook"]

# Python's images ship the standard library without bytecode, and a read-only root cannot cache it later.
# So each image compiles it. The collector's image compiles only the modules that it imports.
# The user is a number, since the kubelet cannot check a name against runAsNonRoot.

FROM runtime AS collector
COPY --from=build-collector /opt/trialhook /opt/trialhook
RUN python3 -c 'import webhook.cli.collect, webhook.pod.collector.tracking, difflib, encodings.idna'
USER 65532:65532
CMD ["collect", "--help"]

FROM runtime
COPY --from=build /opt/trialhook /opt/trialhook
RUN python3 -m compileall -q -x 'site-packages|lib2to3|idlelib|tkinter|/test/' \
    "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
USER 65532:65532
EXPOSE 8443
CMD ["serve", "--host=0.0.0.0"]
