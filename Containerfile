# Both are short names: give full ones with --build-arg where your engine has no default registry.
ARG BUILDER=rust:1.95-bookworm
# It must have a glibc no older than the builder's, and libgcc. Nothing else of it is used.
ARG RUNTIME=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY docs/runbooks.md docs/
RUN cargo build --release --locked

FROM ${RUNTIME}
LABEL org.opencontainers.image.title="machine-auditor" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /source/target/release/machine-auditor /usr/local/bin/machine-auditor
# A number, so that the kubelet can tell that it is not root. OpenShift assigns another, which does as well.
USER 65532:65532
EXPOSE 9797
ENTRYPOINT ["/usr/local/bin/machine-auditor"]
CMD ["--help"]
