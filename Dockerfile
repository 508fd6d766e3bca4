FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
# Naming the target keeps the static flag off build scripts and macros, which cannot take it.
RUN target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --workspace --target "$target" \
    && mv "target/$target/release" /built

FROM debian:bookworm-slim AS busybox
RUN apt-get update && apt-get install --yes --no-install-recommends busybox-static \
    && mkdir /licenses && cp /usr/share/common-licenses/GPL-2 /licenses/ \
    && cp /usr/share/doc/busybox-static/copyright /licenses/busybox-copyright \
    && dpkg-query --show --showformat '${Version}\n' busybox-static >/licenses/busybox-version

FROM scratch AS agent
COPY --from=busybox /bin/busybox /
COPY --from=busybox /licenses /licenses
COPY agent/BUSYBOX-NOTICE LICENSE /licenses/
COPY --from=build /built/stepshell-agent /
USER 65532:65532
ENTRYPOINT ["/stepshell-agent"]

FROM scratch AS stepshell
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/stepshell /
USER 65532:65532
ENTRYPOINT ["/stepshell"]
