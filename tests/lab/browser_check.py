"""Uses the page as a reader would, in headless Chromium.

browser_check.py report BINARY
browser_check.py daemon URL NAME COMMAND...   (COMMAND ends the finding about NAME, and leaves another)
browser_check.py changes FOLDER               (of the daemon's pages, each named after the Machines that are stuck in it)
"""
import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from browser import DESKTOP, PHONE, Tab, chromium
from playwright.sync_api import Browser, Locator, expect
from scenes import (
    ZONES,
    Json,
    Scene,
    ago,
    management_flags,
    outage,
    three_findings,
    with_an_echo,
)

# Each part would run, or ask for a file, if it were taken as markup: in text, in an attribute, or in the title.
HOSTILE = (
    "\"'></title></pre><script>window.ran=1</script><img src=leak onerror=window.ran=1>"
    "<style>@import 'leak'</style><a id=shown href=javascript:window.ran=1>"
)
expect.set_options(timeout=60_000)


class Audit:
    def __init__(self, binary: str, folder: Path, *flags: str) -> None:
        def output(form: str) -> bytes:
            return subprocess.run([binary, "audit", *flags, f"-o{form}"], stdout=subprocess.PIPE, check=True).stdout

        self.file = Path(tempfile.mkdtemp(dir=folder)) / "report.html"
        self.file.write_bytes(output("html"))
        self.url = self.file.as_uri()
        self.findings: list[Json] = json.loads(output("json")).get("findings", [])


def hostile_outage() -> Scene:
    scene = outage()
    host = next(it for it in scene.hosts if it.machine["status"]["phase"] == "Failed")
    host.machine["metadata"]["name"] = host.machine["status"]["errorMessage"] = f"needle{HOSTILE}"
    for label in ("zone", "cluster-api-machineset"):
        host.machine["metadata"]["labels"][f"machine.openshift.io/{label}"] = HOSTILE
    scene.infrastructure_name = f"shop{HOSTILE}"
    return scene


def opened(browser: Browser, url: str, viewport: dict[str, int] = DESKTOP, **options: object) -> Tab:
    tab = Tab(browser, viewport, **options)
    tab.page.goto(url)
    return tab


def needle(tab: Tab) -> Locator:
    return tab.page.locator(".finding", has_text="needle")


def assert_nothing_ran_or_was_asked_for(tab: Tab, url: str) -> None:
    assert tab.page.evaluate("window.ran") is None
    assert tab.page.locator("script").count() == 1 and tab.page.locator("img, body style, a:not([href^='#'])").count() == 0
    assert ({it.split("#")[0] for it in tab.requests}, tab.complaints) == ({url}, []), (tab.requests, tab.complaints)


def it_fits(browser: Browser, audit: Audit) -> None:
    for viewport in (DESKTOP, PHONE):
        tab = opened(browser, audit.url, viewport)
        width, height = tab.size()
        assert tab.page.locator(".finding").count() == 301 and tab.page.locator("details[open]").count() == 0
        assert width == viewport["width"] and height < 4 * viewport["height"], (viewport, width, height)
        for part in tab.page.locator(".tiles, .card").all():
            expect(part).to_be_in_viewport(ratio=1)
        critical = sum(it["severity"] == "critical" for it in audit.findings)
        expect(tab.page.locator(".tiles .critical dd")).to_have_text(str(critical))
        backgrounds = set()
        for scheme in ("light", "dark"):
            tab.page.emulate_media(color_scheme=scheme)
            backgrounds.add(tab.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


def the_map_shows_the_outage(browser: Browser, audit: Audit, scene: Scene) -> None:
    page = opened(browser, audit.url).page
    expect(page.locator(".cells > *")).to_have_count(len(scene.hosts))
    for zone in ZONES:
        hosts = [it for it in scene.hosts if it.zone == zone]
        panel = page.locator(".zone", has=page.locator("h3", has_text=zone))
        expect(panel.locator("h3 small")).to_have_text(f"{sum(not it.is_well for it in hosts)} of {len(hosts)} in trouble")
        expect(panel.locator(".pool p")).to_have_text(["control plane", *(f"{it}-{zone[-2:]}" for it in ("batch", "gpu", "infra", "worker"))])
    expect(page.locator(".outage h3 > span")).to_have_text([ZONES[1]])
    expect(page.locator(".card a").first).to_have_text(f"Zone {ZONES[1]}")


def it_filters_opens_copies_and_links(browser: Browser, audit: Audit) -> None:
    tab = opened(browser, audit.url, permissions=["clipboard-read", "clipboard-write"])
    page, words = tab.page, tab.page.get_by_label("Filter by text")
    shown = page.locator(".finding:not([hidden])")
    page.get_by_label("Filter by severity").select_option("Critical")
    expect(page.locator("#shown")).to_have_text("19 of 301 findings")
    expect(page.locator(".cells a:not(.dim)")).to_have_count(18)
    expect(page.locator("summary.row:visible")).to_have_count(2)
    page.get_by_label("Filter by severity").select_option("")
    page.get_by_label("Filter by check").select_option("stuck-deleting")
    expect(shown).to_have_count(24)
    page.get_by_label("Filter by check").select_option("")
    words.fill(f"INSTANCE-DOWN {ZONES[1]}")
    expect(shown).to_have_count(240)
    words.fill("needle")
    expect(shown).to_have_count(1)

    expect(needle(tab).locator(".lead")).to_be_hidden()
    needle(tab).locator("summary").click()
    expect(needle(tab).locator(".records")).to_contain_text(HOSTILE, use_inner_text=True)
    needle(tab).get_by_role("button").last.click()
    expect(needle(tab).get_by_role("button").last).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    advice = next(it["advice"] for it in audit.findings if it["object"]["name"].startswith("needle"))
    assert copied.startswith("oc ") and copied in advice and "needle" in copied, (copied, advice)

    needle(tab).get_by_role("link", name="Link to this finding").click()
    for scripts in (True, False):
        colleague = opened(browser, page.url, PHONE, java_script_enabled=scripts)
        expect(needle(colleague).locator(".lead")).to_be_in_viewport()
        expect(colleague.page.get_by_label("Filter by text")).to_be_visible(visible=scripts)

    # A cell leads into a closed group, even past a filter that hides it.
    cell = page.locator(".cells a[title*=instance-down]").last
    name = str(cell.get_attribute("title")).split(":")[0]
    cell.click()
    expect(page.locator(".body:target .name").first).to_have_text(name)
    expect(page.locator(".body:target .lead")).to_be_in_viewport()
    expect(words).to_have_value("")
    without_scripts = opened(browser, page.url, java_script_enabled=False)
    expect(without_scripts.page.locator(".body:target .lead")).to_be_in_viewport()

    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(it => it.id)")
    targets = page.evaluate("[...document.links].map(it => it.hash.slice(1))")
    assert len(ids) == len(set(ids)) and set(targets) <= set(ids)
    page.goto(f"{audit.url}#failed_gone_00000000")
    expect(page.get_by_text("that is not in this report")).to_be_visible()
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    page.set_viewport_size(PHONE)
    assert tab.size()[0] == PHONE["width"]
    assert_nothing_ran_or_was_asked_for(tab, audit.url)


def its_policy_stops_a_script_that_slips_through(browser: Browser, audit: Audit, folder: Path) -> None:
    spoilt = folder / "spoilt.html"
    spoilt.write_text(audit.file.read_text().replace("<main>", f"<main>{HOSTILE}"))
    tab = opened(browser, spoilt.as_uri())
    assert tab.page.evaluate("window.ran") is None and any("Content Security Policy" in it for it in tab.complaints)


def a_filtered_page_keeps_its_map_true(browser: Browser, audit: Audit) -> None:
    page = opened(browser, audit.url).page
    expect(page.get_by_text("The filters leave out 282 findings.")).to_be_visible()
    expect(page.locator(".cells a")).to_have_count(18)
    expect(page.locator(".cells .warning")).to_have_count(282)


def a_repeated_finding_shares_a_row_and_has_its_own_link(browser: Browser, audit: Audit) -> None:
    assert sorted(it["check"] for it in audit.findings) == ["failed", "state-stale"]
    page = opened(browser, audit.url).page
    expect(page.locator("summary.row")).to_have_count(1)
    expect(page.locator("summary.row")).to_contain_text("Its recorded state is stale too")
    page.get_by_label("Filter by check").select_option("state-stale")
    expect(page.locator("#shown")).to_have_text("1 of 2 findings")
    page.locator("summary.row").click()
    page.locator(".echo").get_by_role("link").click()
    expect(opened(browser, page.url, PHONE, java_script_enabled=False).page.locator(".echo:target")).to_be_in_viewport()


def a_fleet_folds_its_well_clusters_and_finds_any(browser: Browser, audit: Audit) -> None:
    tab = opened(browser, audit.url)
    page, words = tab.page, tab.page.get_by_label("Filter by text")
    rows = page.locator("summary.cluster:visible")
    expect(rows.locator("b")).to_have_text([f"shop{HOSTILE}", "pay-1"])
    expect(rows.first.locator(".figure")).to_have_text(["1", "2", "3h15m", "0", "-"])
    words.fill("calm-7")
    expect(rows.locator("b")).to_have_text(["calm-7"])
    words.fill("quota")
    expect(page.locator("summary.row:visible .reason")).to_have_text(["quota"])
    page.locator("#map").get_by_role("link", name="calm-3").click()
    expect(page.locator(".inside:target")).to_contain_text("6 Machines", use_inner_text=True)
    expect(page.locator(".inside:target")).to_be_in_viewport()
    assert_nothing_ran_or_was_asked_for(tab, audit.url)


def an_outage_shows_before_it_counts(browser: Browser, audit: Audit) -> None:
    assert len(audit.findings) == 3
    page = opened(browser, audit.url).page
    expect(page.locator(".cells .young")).to_have_count(8)
    expect(page.locator(".outage h3 > span")).to_have_text([ZONES[0]])
    link = page.get_by_role("link", name="9 faults too recent to count")
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.locator("#recent .kind:visible")).to_have_text(["node-not-ready/instance-running"] * 8 + ["outage/hosts-down"])


def each_workload_cluster_has_its_own_map(browser: Browser, audit: Audit) -> None:
    panels = opened(browser, audit.url).page.locator("#map .panel")
    expect(panels.locator("> b")).to_have_text(["teams/west", "teams/east"])
    assert [it.locator(".cells > *").count() for it in panels.all()] == [3, 2]
    expect(panels.first.locator(".cells a")).to_have_count(1)


def words_filter_as_the_command_line_does(browser: Browser, audit: Callable[..., Audit], folder: Path) -> None:
    scene = outage(size=360, stopped=20)
    short = next(it.machine_set for it in scene.hosts if it.machine_set and "gpu" in it.machine_set)
    for host in scene.hosts:
        if host.machine_set and "batch" in host.machine_set:
            host.machine["metadata"]["labels"]["machine.openshift.io/cluster-api-machineset"] = f"{short}-spot"
    flags = scene.file_flags(folder)
    whole = audit(*flags)
    page = opened(browser, whole.url).page
    in_zone = sum(not it.is_well and it.zone == ZONES[0] for it in scene.hosts if "batch" not in it.name or it.node)
    of_flag = {word: len(audit(*flags, f"--{flag}={word}").findings) for flag, word in (("machineset", short), ("severity", "critical"))}
    for word, number in {ZONES[0]: in_zone, **of_flag}.items():
        page.get_by_label("Filter by text").fill(word)
        expect(page.locator("#shown")).to_have_text(f"{number} of {len(whole.findings)} findings")
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Filter by text")).to_have_value("critical")
    expect(page.locator("#shown")).to_have_text(f"{of_flag['critical']} of {len(whole.findings)} findings")


def the_map_suits_a_finger_and_back_returns_to_it(browser: Browser, audit: Audit) -> None:
    page = opened(browser, audit.url, PHONE).page
    expect(page.locator(".card li").first).to_be_in_viewport(ratio=1)
    cell = page.locator(".cells a[title*=instance-down]").last
    cell.scroll_into_view_if_needed()
    before = cell.bounding_box()
    assert before and before["width"] >= 24
    cell.click()
    expect(page.locator("details:has(> .body:target) > summary .badge")).to_have_text("warning")
    page.go_back()
    expect(cell).to_be_in_viewport()


def what_was_not_checked_says_why(browser: Browser, audit: Audit) -> None:
    page = opened(browser, audit.url).page
    expect(page.locator(".card", has_text="Not checked")).to_contain_text("The VMs were not read (")


def report(browser: Browser, binary: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, scene = Path(name), outage()
        audit = functools.partial(Audit, binary, folder)
        plain = audit(*scene.file_flags(folder))
        it_fits(browser, plain)
        the_map_shows_the_outage(browser, plain, scene)
        the_map_suits_a_finger_and_back_returns_to_it(browser, plain)
        words_filter_as_the_command_line_does(browser, audit, folder)
        what_was_not_checked_says_why(browser, audit(*three_findings().dump_flags(folder)))
        a_filtered_page_keeps_its_map_true(browser, audit(*scene.file_flags(folder), "--severity=critical"))
        hostile = audit(*hostile_outage().file_flags(folder))
        it_filters_opens_copies_and_links(browser, hostile)
        its_policy_stops_a_script_that_slips_through(browser, hostile, folder)
        a_repeated_finding_shares_a_row_and_has_its_own_link(browser, audit(*with_an_echo("pay-1").file_flags(folder)))
        each_workload_cluster_has_its_own_map(browser, audit(*management_flags(folder)))
        young = three_findings()
        for host in young.pick(8, ZONES[0]):
            host.go_quiet(4)
        an_outage_shows_before_it_counts(browser, audit(*young.file_flags(folder)))

        fleet = [three_findings(), with_an_echo("pay-1"), *(Scene(f"calm-{n}", 6) for n in range(10))]
        fleet[0].infrastructure_name = f"shop{HOSTILE}"
        dumps = [flag for it in fleet for flag in it.dump_flags(folder)]
        a_fleet_folds_its_well_clusters_and_finds_any(browser, audit(*dumps, "--now", ago(0)))


def daemon(browser: Browser, url: str, name: str, *command: str) -> None:
    tab = Tab(browser)
    page = tab.page
    page.clock.install()
    page.goto(url)
    page.get_by_label("Filter by text").fill("backup")
    ending, staying = page.locator(".finding", has_text=name), page.locator(".finding", has_not_text=name)
    staying.locator("summary").click()
    expect(page.locator("#shown")).to_have_text("2 of 2 findings")
    subprocess.run(command, check=True)
    for _ in range(600):
        page.clock.fast_forward(30_000)
        page.wait_for_timeout(300)
        if not ending.count():
            break
    expect(page.locator("#shown")).to_have_text("1 of 1 finding")
    expect(staying.locator(".lead")).to_be_visible()
    expect(page.get_by_label("Filter by text")).to_have_value("backup")
    assert_nothing_ran_or_was_asked_for(tab, url)

    for is_offline in (True, False):
        page.context.set_offline(is_offline)
        page.clock.fast_forward(30_000)
        expect(page.get_by_text("The auditor does not answer")).to_be_visible(visible=is_offline)
        expect(staying.locator(".lead")).to_be_visible()
    without_scripts = opened(browser, url, java_script_enabled=False)
    expect(without_scripts.page.locator("meta[http-equiv=refresh]")).to_have_attribute("content", "60")


class Recorded:
    """A tab on the daemon's page, which answers with whichever of its saved pages the test chooses."""

    def __init__(self, browser: Browser, folder: str, first: str, link: str = "", **options: object) -> None:
        self.folder, self.name = Path(folder), first
        self.page = Tab(browser, PHONE, **options).page
        self.page.route("**/*", lambda route: route.fulfill(path=self.folder / f"{self.name}.html"))
        if not options:
            self.page.clock.install()
        self.page.goto(f"http://127.0.0.1:1024/{link}")

    def refresh_to(self, name: str) -> None:
        self.name = name
        self.page.evaluate("document.querySelector('main').id = 'old'")
        self.page.clock.fast_forward(30_000)
        expect(self.page.locator("#old")).to_have_count(0)

    def finding(self, name: str) -> Locator:
        return self.page.locator(".finding", has_text=f"lab-7xk2p-{name}")


def changes(browser: Browser, folder: str) -> None:
    tab = Recorded(browser, folder, "ab")
    page = tab.page
    page.get_by_label("Filter by text").fill("backup")
    tab.finding("b").locator("summary").click()
    link = tab.finding("b").get_by_role("link", name="Link to this finding")
    own_link = str(link.get_attribute("href"))
    link.focus()
    tab.finding("b").locator(".lead").evaluate("it => getSelection().selectAllChildren(it)")
    words = page.evaluate("getSelection().toString()")
    for later in ("abc", "bcd", "b"):
        tab.refresh_to(later)
        expect(tab.finding("b").locator(".lead")).to_be_visible()
        expect(link).to_be_in_viewport()
        expect(link).to_be_focused()
        assert page.evaluate("getSelection().toString()") == words != ""
    tab.refresh_to("none")
    tab.refresh_to("ab")
    expect(page.get_by_label("Filter by text")).to_have_value("backup")

    tab = Recorded(browser, folder, "first", own_link)
    expect(tab.page.get_by_text("No pass has completed yet")).to_be_in_viewport()
    tab.refresh_to("abc")
    expect(tab.finding("b").locator(".lead")).to_be_in_viewport()
    expect(tab.page.locator("#gone")).to_be_hidden()
    group_link = f"#{tab.page.locator('.members').get_attribute('id')}"
    tab.refresh_to("none")
    expect(tab.page.get_by_text("This link's finding has ended.")).to_be_in_viewport()
    for later in ("bcd", "b"):
        tab = Recorded(browser, folder, later, group_link)
        expect(tab.finding("b").locator("summary")).to_be_in_viewport()
        expect(tab.page.locator("#gone")).to_be_hidden()

    without_scripts = Recorded(browser, folder, "abc", own_link, java_script_enabled=False)
    expect(without_scripts.page.locator(".pinned:visible")).to_contain_text(" UTC; reload it")
    expect(without_scripts.page.locator(".pinned:visible")).to_be_in_viewport()


with chromium() as running:
    {"report": report, "daemon": daemon, "changes": changes}[sys.argv[1]](running, *sys.argv[2:])
