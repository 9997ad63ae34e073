"""From demands on a text to a guide for the search, which knows only ids."""

import math
from functools import lru_cache

from zhaiyao.contract import UNK
from zhaiyao.data.codec import Codec, Source, Tokens, kept_of_source
from zhaiyao.search.constrained import Guide, TokenIds
from zhaiyao.text.constraints import Constraints


def guide_for(
    codec: Codec, tokens: Tokens, constraints: Constraints
) -> tuple[Source, Guide | None]:
    """Return the source to search from, and no guide if a kept term cannot be written."""
    settings, terms = codec.settings, codec.splitter.targets(constraints.keep)
    if settings.model.copying:  # any term can be written once the source holds it
        kept = kept_of_source(tokens, settings, codec.selector)
        known = {*kept, *codec.vocabulary.writable_tokens}
        lacking = [token for term in terms if set(term) - known for token in term]
        tokens = [*lacking, *kept][: settings.text.max_source]
    source = codec.source(tokens)
    spellings = {
        term: tuple(codec.vocabulary.encode(spelt, source.extension).tolist())
        for term, spelt in zip(constraints.keep, terms, strict=True)
    }
    writable = math.inf if settings.model.copying else codec.vocabulary.writable
    if not all(ids and UNK not in ids and max(ids) < writable for ids in spellings.values()):
        return source, None

    @lru_cache(4096)
    def text(ids: TokenIds) -> str:
        return codec.text(ids, source._replace(begun=()))

    @lru_cache(4096)
    def missing(ids: TokenIds) -> list[TokenIds]:
        return [spellings[term] for term in constraints.missing(text(ids))]

    return source, Guide(missing, lambda ids, finished: constraints.allow(text(ids), finished))
