FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
# Naming the target keeps the static flag off build scripts and macros, which cannot take it.
RUN target=$(rustc --print host-tuple) \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --workspace --target "$target" \
    && mv "target/$target/release" /built

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/stepshell /
USER 65532:65532
ENTRYPOINT ["/stepshell"]
