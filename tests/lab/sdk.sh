#!/usr/bin/env bash
# Azure's and Google's own Python SDKs, which show that the fakes of those clouds are faithful. It starts no server.
# Needed by: the_vendors_sdk
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

do_install() { venv "$HERE/sdk-requirements.txt"; }

do_up() { echo "export LAB_SDK=${DIR@Q}" >"$DIR/run/env"; }

main "$@"
