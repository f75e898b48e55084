#!/usr/bin/env bash
# One etcd on PORT and PORT+1. The tests start kube-apiservers on it, each under its own key prefix, and some add
# kube-controller-manager.
# Every test that is marked `ignore` needs it.
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
    conda kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2 openshift-cli=4.20 \
        shellcheck=0.11 ruff=0.16.9 cargo-deny=0.19 actionlint=1.7
    # conda-forge has only etcd 3.4, on which the API server cannot answer a consistent list from its cache.
    [[ -x $DIR/etcd/usr/bin/etcd ]] || DEBIAN_SUITE=trixie debian "$DIR/etcd" etcd-server
}

do_up() {
    openssl genrsa -out "$DIR/run/sa.key" 2048 2>/dev/null
    echo "export LAB_KUBE=${DIR@Q}" >"$DIR/run/env"
    start etcd "$PORT" "$DIR/etcd/usr/bin/etcd" --data-dir "$DIR/run/etcd" --unsafe-no-fsync \
        --listen-client-urls "http://127.0.0.1:$PORT" --advertise-client-urls "http://127.0.0.1:$PORT" \
        --listen-peer-urls "http://127.0.0.1:$((PORT + 1))"
    await etcd "http://127.0.0.1:$PORT/health"
    echo "export LAB_ETCD_URL=http://127.0.0.1:$PORT" >>"$DIR/run/env"
}

main "$@"
