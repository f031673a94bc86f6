// The search takes a leading hyphen to mean "without this word", so a flag such as --max-memory would find nothing.
const query = document.querySelector(".md-search__input");
query.addEventListener("input", () => {
  const plain = query.value.replace(/(^|\s)--(?=\w)/g, "$1");
  if (plain !== query.value) query.value = plain;
});
