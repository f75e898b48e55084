#!/usr/bin/env bash
# moto's EC2, STS and IAM on PORT. The test turns signature checking on once it has made its keys.
# Needed by: real_aws::
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

do_install() { venv "$HERE/moto-requirements.txt"; }

do_up() {
    start moto "$PORT" env AWS_EC2_METADATA_DISABLED=true "$DIR/venv/bin/moto_server" -H 127.0.0.1 -p "$PORT"
    await moto "http://127.0.0.1:$PORT/moto-api/"
    echo "export LAB_MOTO_URL=http://127.0.0.1:$PORT" >"$DIR/run/env"
}

main "$@"
