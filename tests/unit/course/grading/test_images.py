from urllib.parse import quote

from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from missingkit.course.grading.images import attach_images
from missingkit.course.io.sanitizing import sanitize_markdown
from tests.support.formgrader import PIXEL


@example(name="%20", caption="")
@given(
    name=st.text("aé中 %20()[]_#&'", min_size=1, max_size=12),
    caption=st.text('aé []()*$<>"`_', max_size=12),
)
def test_image_renders_for_any_name_and_caption(name, caption):
    source = f"![{caption.replace('](', '')}](attachment:{quote(name)}.png)"
    source, attachments, unavailable = attach_images(
        source, {f"{name}.png": {"image/png": PIXEL}}, {}
    )
    renderer = IPythonRenderer(attachments=attachments)
    page = MarkdownWithMath(renderer).render(sanitize_markdown(source, attachments))
    assert not unavailable and len(BeautifulSoup(page, "html.parser").find_all("img")) == 1
