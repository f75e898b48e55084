#!/usr/bin/env bash
# Nutanix's and oVirt's own Python SDKs, which check that the fakes of those clouds are faithful. It starts no server.
# Needed by: vendors_sdk
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
    # oVirt's SDK is compiled against the headers of Python and libxml2, which the machine may lack.
    conda python=3.11 libxml2=2.12
    CFLAGS="-I$DIR/env/include/libxml2 -I$DIR/env/include" LDFLAGS="-L$DIR/env/lib -Wl,-rpath,$DIR/env/lib" \
        UV_NO_CACHE=1 PYTHON=$DIR/env/bin/python venv "$HERE/onprem-sdks-requirements.txt"
}

do_up() {
    echo "export LAB_ONPREM_PYTHON=${DIR@Q}/venv/bin/python" >"$DIR/run/env"
}

main "$@"
