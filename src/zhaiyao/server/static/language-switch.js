// The server renders a page in one language, so the switch stores the choice and reloads.
// Before that, the document gets the event "languageswitch", on which a page can save its state.
const YEAR_SECONDS = 365 * 24 * 3600;
const button = document.getElementById("language");

button.onclick = () => {
  document.cookie = `zhaiyao_language=${button.lang}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
  document.dispatchEvent(new Event("languageswitch"));
  location.reload();
};
