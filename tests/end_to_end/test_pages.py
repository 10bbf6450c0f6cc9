"""The exported pages, opened from disk with no network."""

import pytest

from missingkit._utils.resources import ROOT
from tests.support.browser import open_chromium, save_screenshot
from tests.support.courses import run_command

# A fraction is laid out when its numerator stands above its denominator.
STACKED = """fraction => {
    const [top, bottom] = [...fraction.children].map(part => part.getBoundingClientRect());
    return top.height > 0 && top.bottom <= bottom.top;
}"""

# Shows each slide, and returns its faults.
INSPECT_SLIDES = """() => Reveal.getSlides().flatMap((slide, index) => {
    Reveal.slide(index);
    const content = slide.firstElementChild, faults = [];
    if (slide.scrollHeight > slide.clientHeight + 1) faults.push("too tall");
    if (slide.scrollWidth > slide.clientWidth + 1) faults.push("too wide");
    if (!content.innerText.trim() && !content.querySelector("img")) faults.push("empty");
    if (/VBox\\(|interactive\\(/.test(content.innerText)) faults.push("widget repr");
    if (/slider/.test(content.innerText) && content.innerText.length < 300
        && !content.querySelector("img")) faults.push("slider stub");
    for (const code of content.querySelectorAll("pre")) {
        const size = parseFloat(getComputedStyle(code).fontSize) * code.currentCSSZoom;
        if (code.offsetHeight && size * Reveal.getScale() < 16) faults.push("small code");
    }
    return faults.map(fault => `${index}: ${fault}`);
})"""


@pytest.fixture
def page():
    with open_chromium() as page:
        yield page
        assert page.outside == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    run_command("site", directory, "--course", ROOT)
    return directory


def test_the_site_and_its_slides_work_offline(page, site):
    page.goto((site / "index.html").as_uri())
    page.locator("a[href^='04-']").first.click()
    assert page.locator("math[display=block] mfrac").first.evaluate(STACKED)
    save_screenshot(page, "site")

    page.get_by_role("link", name="Slides", exact=True).click()
    page.wait_for_selector(".reveal.ready")
    while not page.locator("section.present .content math[display=block] mfrac").count():
        assert not page.evaluate("Reveal.isLastSlide()")
        page.keyboard.press("Space")
    assert page.locator("section.present math[display=block] mfrac").first.evaluate(STACKED)
    assert page.locator("section.present").evaluate("s => s.scrollHeight <= s.clientHeight")
    save_screenshot(page, "slide")


def test_search_contents_and_neighbor_links(page, site):
    page.goto((site / "01-mechanisms.html").as_uri())
    page.get_by_role("searchbox").fill("barnard RUBIN")
    page.keyboard.press("Enter")
    page.locator("#results a").first.wait_for()
    save_screenshot(page, "search")
    page.locator("#results a[href^='04-']").first.click()
    assert page.locator(":target").is_visible()

    page.get_by_text("Contents", exact=True).click()
    link = page.locator(".contents a").last
    title = link.inner_text()
    link.click()
    assert page.locator(":target").inner_text() == title
    assert page.locator("a[rel=prev]").get_attribute("href").startswith("03-")
    assert page.locator("a[rel=next]").get_attribute("href").startswith("05-")


def test_no_page_overflows_on_a_phone(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    widths = {}
    for path in sorted(set(site.glob("*.html")) - set(site.glob("*.slides.html"))):
        page.goto(path.as_uri())
        widths[path.name] = page.evaluate("document.documentElement.scrollWidth")
    assert widths == dict.fromkeys(widths, 390)


def test_every_slide_fits_and_is_legible(page, site):
    page.set_viewport_size({"width": 1280, "height": 720})
    faults = {}
    for path in sorted(site.glob("*.slides.html")):
        page.goto(path.as_uri())
        page.wait_for_selector(".reveal.ready")
        faults[path.name] = page.evaluate(INSPECT_SLIDES)
    assert faults == dict.fromkeys(faults, [])
