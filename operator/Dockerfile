# From the repository's root: docker build -f operator/Dockerfile -t understudy-operator:0.1.0 .
# The binary is also the sidecar that runs inside Scylla's image, whatever C library that has, so it is linked statically.
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p understudy-operator
RUN readelf --program-headers target/release/understudy-operator > headers && ! grep INTERP headers

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/understudy-operator /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["understudy-operator"]
