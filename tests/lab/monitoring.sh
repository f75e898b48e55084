#!/usr/bin/env bash
# Debian's Prometheus, Alertmanager and Pushgateway, unpacked under DIR, and Grafana's own dashboard model.
# Nothing runs between tests: each starts the servers that it needs, with its own configuration.
# Needed by: monitoring::
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"

PACKAGES=(prometheus prometheus-alertmanager prometheus-pushgateway)

# With package lists of its own, since the machine's may be missing or stale and only root can renew them.
unpack() (
    local apt=(apt-get -qq -o "Dir::State::Lists=$DIR/apt/lists" -o "Dir::Cache=$DIR/apt/cache"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)") deb
    rm -rf "$DIR/apt" "$DIR/root"
    mkdir -p "$DIR"/apt/{lists/partial,cache}
    cd "$DIR/apt"
    # A source that has nothing to do with these packages may be out of reach.
    "${apt[@]}" update || true
    "${apt[@]}" download "${PACKAGES[@]}"
    for deb in ./*.deb; do dpkg-deb -x "$deb" "$DIR/root"; done
    # Debian's Alertmanager has its templates' folder built in. A path of the same length makes it relative to DIR/root.
    LC_ALL=C sed -i 's|/usr/share/prometheus/alertmanager|usr//share/prometheus/alertmanager|g' \
        "$DIR/root/usr/bin/prometheus-alertmanager"
    echo "${PACKAGES[*]}" >"$DIR/root/wanted.txt"
    rm -rf "$DIR/apt"
)

do_install() {
    [[ $(cat "$DIR/root/wanted.txt" 2>/dev/null) == "${PACKAGES[*]}" ]] || unpack
    venv "$HERE/monitoring-requirements.txt"
}

do_up() {
    echo "export LAB_MONITORING=${DIR@Q}" >"$DIR/run/env"
}

main "$@"
