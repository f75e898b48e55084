#!/usr/bin/env bash
# Debian's Prometheus, Alertmanager, Pushgateway and libfaketime, unpacked under DIR, and Grafana's own dashboard model.
# Nothing runs between tests: each starts the servers that it needs, with its own configuration.
# Needed by: monitoring::
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

PACKAGES=(prometheus prometheus-alertmanager prometheus-pushgateway libfaketime)

unpack() {
    debian "$DIR/root" "${PACKAGES[@]}"
    # Debian's Alertmanager has its templates' folder built in. A path of the same length makes it relative to DIR/root.
    LC_ALL=C sed -i 's|/usr/share/prometheus/alertmanager|usr//share/prometheus/alertmanager|g' \
        "$DIR/root/usr/bin/prometheus-alertmanager"
    echo "${PACKAGES[*]}" >"$DIR/root/wanted.txt"
}

do_install() {
    [[ $(cat "$DIR/root/wanted.txt" 2>/dev/null) == "${PACKAGES[*]}" ]] || unpack
    venv "$HERE/monitoring-requirements.txt"
}

do_up() {
    echo "export LAB_MONITORING=${DIR@Q}" >"$DIR/run/env"
}

main "$@"
