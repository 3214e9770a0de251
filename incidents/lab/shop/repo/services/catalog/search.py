"""The keywords are in American English, in lower case and in the singular."""

from unicodedata import normalize

LOCAL_WORDS = {
    "GB": {"grey": "gray", "torch": "flashlight"},
    "AU": {"grey": "gray", "torch": "flashlight", "billy": "kettle"},
    "DE": {"grau": "gray", "lampe": "lamp", "kessel": "kettle"},
    "CH": {"grau": "gray", "lampe": "lamp"},
}
STOP_WORDS = ("a", "the", "for", "and")


def singular(word: str) -> str:
    if word.endswith("s") and not word.endswith("ss"):
        return word[:-1]
    return word


def search_words(text: str, country: str) -> list[str]:
    """Japanese keyboards give full-width letters, which are folded to plain ones."""
    if country == "JP":
        text = normalize("NFKC", text)
    local = LOCAL_WORDS.get(country, {})
    typed = [singular(word) for word in text.lower().split() if word not in STOP_WORDS]
    return sorted({local.get(word, word) for word in typed})
