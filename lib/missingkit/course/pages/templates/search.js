// Lists the `sections` that contain every word of the query, the most frequent matches first.
const MAX_RESULTS = 30;
const input = document.querySelector("input");
const normalizeText = text => text.toLowerCase().replaceAll("’", "'");
const countMatches = (text, word) => normalizeText(text).split(word).length - 1;

function scoreSection({title, text}, words) {
  const scores = words.map(word => 10 * countMatches(title, word) + countMatches(text, word));
  return words.length && scores.every(Boolean) ? scores.reduce((a, b) => a + Math.log1p(b), 0) : 0;
}

function createResult({page, lecture, anchor, title, text}, word) {
  const [item, link, excerpt] = ["li", "a", "p"].map(tag => document.createElement(tag));
  link.href = `${encodeURIComponent(page)}.html#${encodeURIComponent(anchor)}`;
  link.textContent = title === lecture ? title : `${lecture}: ${title}`;
  const start = text.lastIndexOf(" ", normalizeText(text).indexOf(word) - 60) + 1;
  excerpt.textContent = `${start ? "… " : ""}${text.slice(start, start + 200)} …`;
  excerpt.className = "faint";
  item.append(link, excerpt);
  return item;
}

function showResults() {
  const words = normalizeText(input.value).split(/\s+/).filter(Boolean);
  const matches = sections.map(section => ({section, score: scoreSection(section, words)}))
    .filter(match => match.score).sort((a, b) => b.score - a.score);
  const results = matches.slice(0, MAX_RESULTS).map(match => createResult(match.section, words[0]));
  document.querySelector("#results").replaceChildren(...results);
  document.querySelector("#result-count").textContent = words.length ? `Matching sections: ${matches.length}` : "";
}

input.value = new URLSearchParams(location.search).get("q") ?? "";
input.addEventListener("input", showResults);
showResults();
