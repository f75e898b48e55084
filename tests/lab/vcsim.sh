#!/usr/bin/env bash
# Builds govmomi's vCenter simulator and its certificates. Each test starts its own, on loopback.
# Needed by: real_vsphere
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

# From Debian 12.
PACKAGES=(golang-github-vmware-govmomi-dev golang-github-google-uuid-dev golang-1.19-go golang-1.19-src)

do_install() {
    cmp -s "$HERE/vcsim.go" "$DIR/built.go" && return
    local build=$DIR/build
    debian "$build" "${PACKAGES[@]}"
    # Without optimisation it builds much sooner.
    GO111MODULE=off CGO_ENABLED=0 GOFLAGS='' GOROOT=$build/usr/lib/go-1.19 \
        GOPATH=$build/usr/share/gocode GOCACHE=$build/cache \
        "$build/usr/lib/go-1.19/bin/go" build -gcflags='github.com/...=-N -l' -o "$DIR/vcsim" "$HERE/vcsim.go"
    rm -rf "$build"
    cp "$HERE/vcsim.go" "$DIR/built.go"
}

# A separate CA and leaf, because rustls refuses a CA certificate as a server's own.
certificates() (
    cd "$DIR/run"
    new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30)
    "${new[@]}" -subj /CN=lab-ca -keyout ca.key -out ca.pem
    "${new[@]}" -subj /CN=vcsim -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=critical,CA:FALSE -addext subjectAltName=IP:127.0.0.1
)

do_up() {
    certificates 2>"$DIR/log/openssl.log"
    echo "export LAB_VCSIM=${DIR@Q}" >"$DIR/run/env"
}

main "$@"
