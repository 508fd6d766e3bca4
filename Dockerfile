# The images of `make dist`, for any machine with a container engine. `--target agent` builds the agent's.
FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN e2e/install images \
    && make build PROFILE=release CARGO_TARGET_DIR=/built \
    && node packaging/notices.mjs >/THIRD-PARTY-NOTICES \
    && packaging/image-root /roots/agent /built/*/release/stepshell-agent /THIRD-PARTY-NOTICES \
    && packaging/image-root /roots/stepshell /built/*/release/stepshell /THIRD-PARTY-NOTICES

FROM scratch AS agent
COPY --from=build /roots/agent /
USER 65532:65532
ENTRYPOINT ["/stepshell-agent"]

FROM scratch AS stepshell
COPY --from=build /roots/stepshell /
USER 65532:65532
ENTRYPOINT ["/stepshell"]
