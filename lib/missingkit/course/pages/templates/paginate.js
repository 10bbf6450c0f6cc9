// Continues a slide that is too tall on further slides, since shrinking it would make code unreadable.
// A slide is section > .content > cell > block. It breaks between cells, else blocks, else lines.
const MIN_ZOOM = 0.88;  // code is then 16 pixels high in a window of 1280 x 720

const isOverflowing = slide => slide.scrollHeight > slide.clientHeight;
const isHeading = element => element.matches("h1, h2, h3");
const isVisible = element => element.offsetHeight > 0;

// Move the end of `source` to the start of `target` until the slide fits. Some content always stays.
function moveOverflow(slide, source, target) {
  const listContent = () => [...source.children].filter(child => isVisible(child)
    && !isHeading(child) && !(child.children.length === 1 && isHeading(child.firstElementChild)));
  while (isOverflowing(slide) && listContent().length > 1) {
    const last = source.lastElementChild;
    if (last.offsetHeight > 0.8 * slide.clientHeight && last.offsetTop < 0.5 * slide.clientHeight
        && !last.querySelector("img, table")) break;  // it must be split anyway, so start it here
    target.prepend(last);
  }
  const last = listContent().at(-1);
  if (!isOverflowing(slide) || !last?.matches("div, ul, pre")) return;
  const remainder = last.cloneNode(false);
  remainder.classList.remove("fragment");
  if (last.matches("pre")) {
    const lines = last.innerHTML.trimEnd().split("\n"), moved = [];
    while (isOverflowing(slide) && lines.length > 3) {
      moved.unshift(lines.pop());
      last.innerHTML = lines.join("\n");
    }
    remainder.innerHTML = moved.join("\n");
  } else {
    moveOverflow(slide, last, remainder);
  }
  if (remainder.hasChildNodes()) target.prepend(remainder);
}

function paginateSlide(slide) {
  const content = slide.firstElementChild;
  for (const zoom of [1, 0.94, MIN_ZOOM]) {
    content.style.zoom = zoom;
    if (!isOverflowing(slide)) return;
  }
  const continuation = slide.cloneNode(false);
  const remainder = continuation.appendChild(content.cloneNode(false));
  moveOverflow(slide, content, remainder);
  for (const block of content.querySelectorAll("table, blockquote")) {  // not split, so they shrink
    for (let zoom = 0.95; zoom > 0.5 && isOverflowing(slide); zoom -= 0.05) block.style.zoom = zoom;
  }
  if (remainder.textContent.trim() || remainder.querySelector("img")) {
    remainder.firstElementChild.classList.remove("fragment");
    slide.after(continuation);
    paginateSlide(continuation);
  }
}

addEventListener("load", () => {
  const slides = document.querySelector(".slides");
  slides.classList.add("measuring");
  [...slides.children].forEach(paginateSlide);
  slides.classList.remove("measuring");
  Reveal.initialize({
    width: 1280, height: 720, margin: 0.07, center: false, hash: true, scrollActivationWidth: null,
    slideNumber: "c/t", transition: "none", plugins: [RevealNotes],
  });
});
