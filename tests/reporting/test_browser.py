"""Reports in a real browser, opened as local files."""

import os
import shutil

import pytest
from reporting.samples import AWKWARD, DECIDING, long_names, named, result

import evenhand as eh

pytestmark = pytest.mark.xdist_group("browser")

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDTHS = (320, 375, 720, 1280)
A4_TEXT_WIDTH = 680

OVERFLOWING = """() => [...document.querySelectorAll("body, body *:not(svg *), svg text")]
    .filter(each => {
        const box = each.getBoundingClientRect();
        const frame = (each.ownerSVGElement ?? document.documentElement).getBoundingClientRect();
        const spills = each instanceof HTMLElement && each.scrollWidth > each.clientWidth + 1;
        return box.width && (box.right > frame.right + 1 || box.left < frame.left - 1 || spills);
    }).map(each => each.outerHTML.slice(0, 120))"""
COLLIDING = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const texts = [...svg.querySelectorAll(".role-mark text")];
    const boxes = texts.map(each => each.getBoundingClientRect());
    return texts.filter((_, at) => boxes.slice(0, at).some(other =>
        Math.abs(other.top - boxes[at].top) < 3
        && other.left < boxes[at].right && boxes[at].left < other.right));
}).map(each => each.textContent)"""
SMALLEST_TYPE = """() => Math.min(...[...document.querySelectorAll("svg text")].map(each =>
    parseFloat(getComputedStyle(each).fontSize) * each.ownerSVGElement.getScreenCTM().a))"""


def absent(reason):
    if os.environ.get("EVENHAND_REQUIRE_ENGINES") == "1":
        pytest.fail(f"EVENHAND_REQUIRE_ENGINES is set, but {reason}", pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        absent("there is no chromium on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ModuleNotFoundError:
        absent("playwright is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Open a result's report. Any other request, dialog or complaint fails the test."""
    path, events = tmp_path / "report.html", []
    page = browser.new_page()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_report(result):
        eh.write_report(result, path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


CASES = {
    "awkward repair": lambda: eh.repair(named(AWKWARD), **DECIDING, criterion="separation"),
    "forty long names": lambda: eh.audit(named(long_names(40), 20_000), **DECIDING),
    "unbroken names": lambda: eh.audit(named(["W" * 150, "女" * 150, "m" * 99]), **DECIDING),
    "law by job": lambda: result("law by job"),
    "periods": lambda: result("periods"),
}


@pytest.mark.parametrize("name", CASES)
def test_nothing_overflows_on_any_screen_or_on_paper(name, opened):
    assert_fits(opened(CASES[name]()))


@pytest.mark.parametrize("font", ["sans-serif", "serif", "monospace"])
@pytest.mark.parametrize("name", ["forty long names", "law by job"])
def test_nothing_overflows_in_another_font(name, font, opened):
    page = opened(CASES[name]())
    page.evaluate("font => { document.body.style.fontFamily = font }", font)
    assert_fits(page)


def assert_fits(page):
    for media, width in [*(("screen", each) for each in WIDTHS), ("print", A4_TEXT_WIDTH)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOWING) == [], (media, width)
        assert page.evaluate(SMALLEST_TYPE) >= 8, (media, width)
    assert page.evaluate(COLLIDING) == []


def test_awkward_names_show_as_typed(opened):
    page = opened(eh.audit(named(AWKWARD), **DECIDING))
    assert_fits(page)
    assert page.locator("script").count() == 0
    for holder in ("tbody th", "svg .role-mark text", "svg .role-legend-label text"):
        assert set(AWKWARD) <= set(page.locator(holder).all_text_contents()), holder
    assert page.pdf().startswith(b"%PDF")
