"""Whether a page can be read on a phone and on paper."""

PHONE = {"width": 390, "height": 844}
A4 = {"width": 703, "height": 1016}
"""What the pages' margins leave of the sheet, in CSS pixels."""

_UNREADABLE = """() => {
    const faults = [];
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const [text, element] = [texts.currentNode.data.trim(), texts.currentNode.parentElement];
        if (!text || !element.checkVisibility() || element.closest("select, thead, title, .bar .tag")) continue;
        const range = document.createRange();
        range.selectNode(texts.currentNode);
        const [box, lines] = [range.getBoundingClientRect(), range.getClientRects().length];
        const edge = element.closest(".scroll")?.getBoundingClientRect().right ?? innerWidth;
        const mayScroll = element.closest("pre") || (element.closest(".graph") && !matchMedia("print").matches);
        if (!mayScroll && box.right > Math.min(edge, innerWidth) + 1) faults.push(`cut: ${text}`);
        if (lines > 1 && text.length / lines < 4) faults.push(`a few letters to a line: ${text}`);
    }
    if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
    return faults;
}"""


def assert_readable(page):
    """On a phone and on A4, no text is cut, off the page or a few letters to a line. A phone may scroll a graph."""
    before = page.viewport_size
    # Playwright can't make a stock Firefox apply the print styles.
    paper = [] if page.context.browser.browser_type.name == "firefox" else [(A4, "print")]
    for size, media in [(PHONE, "screen"), *paper]:
        page.set_viewport_size(size)
        page.emulate_media(media=media)
        assert page.evaluate(_UNREADABLE) == [], media
    page.set_viewport_size(before)
    page.emulate_media(media="screen")
