# A short name: give a full one with --build-arg where your engine has no default registry.
ARG BUILDER=rust:1.95-bookworm

FROM ${BUILDER} AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock LICENSE ./
COPY src src
COPY docs/concepts.md docs/runbooks.md docs/
COPY deploy/image/assemble deploy/image/
RUN cargo build --release --locked && deploy/image/assemble target/release/machine-auditor /files

# For a binary that is already built, `--build-context files=FOLDER` takes the place of this stage and the one above.
FROM scratch AS files
COPY --from=build /files /

FROM scratch
LABEL org.opencontainers.image.title="machine-auditor" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=files / /
ENV PATH=/usr/local/bin
# Named here, the image's roots stay trusted beside a bundle that SSL_CERT_FILE names.
ENV SSL_CERT_DIR=/etc/ssl/certs
# Left to itself, glibc raises this, and then keeps the memory of a pass's large lists.
ENV MALLOC_MMAP_THRESHOLD_=131072
# A number, so that the kubelet can tell that it is not root. OpenShift assigns another, which does as well.
USER 65532:65532
EXPOSE 9797
ENTRYPOINT ["/usr/local/bin/machine-auditor"]
CMD ["--help"]
