FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked --package coverline && cp target/release/coverline /coverline

FROM debian:bookworm-slim
# PostgreSQL is here so that the image also runs alone, without COVERLINE_DATABASE_URL.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl postgresql-15 tini \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/15 \
    && useradd --uid 10001 --home-dir /var/lib/coverline coverline \
    && install -d -o coverline -g coverline -m 700 /var/lib/coverline
COPY --from=build /coverline /usr/local/bin/coverline

USER coverline
ENV COVERLINE_LISTEN=0.0.0.0:8080 COVERLINE_DATA_DIR=/var/lib/coverline
VOLUME /var/lib/coverline
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["curl", "-fsS", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["tini", "--", "coverline"]
CMD ["serve"]
