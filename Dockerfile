# `make image` builds the same image without a container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY apis apis
COPY providers providers
COPY controllers controllers
COPY config config
COPY cmd cmd
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /credkeel ./cmd/credkeel

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /credkeel /credkeel
USER 65532:65532
# With no CMD, a Deployment of secrets-manager that passes no arguments works as it stands.
ENTRYPOINT ["/credkeel"]
