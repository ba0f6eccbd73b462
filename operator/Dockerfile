# From the repository's root: docker build -f operator/Dockerfile -t understudy-operator:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p understudy-operator

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/understudy-operator /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["understudy-operator"]
