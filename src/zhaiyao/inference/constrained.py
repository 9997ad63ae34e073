"""The setup of constrained decoding: from constraints on text to constraints on token ids."""

from functools import lru_cache

from zhaiyao.contract import UNK
from zhaiyao.data.codec import Codec, Source, Tokens, truncate_source
from zhaiyao.search.constrained import TokenConstraints, TokenIds
from zhaiyao.text.constraints import Constraints


def encode_constraints(
    codec: Codec, tokens: Tokens, constraints: Constraints
) -> tuple[Source, TokenConstraints | None]:
    """Return the encoded source and the constraints on ids that `grid_beam_search` takes.

    `tokens` is the tokenized source. A model that copies can generate any token of its source, so
    a required term with out-of-vocabulary (OOV) tokens is prepended to it. The second result is
    None if some required term cannot be generated.
    """
    settings = codec.settings
    terms = codec.text_tokenizer.targets(constraints.keep)
    if settings.model.copying:
        truncated = truncate_source(tokens, settings, codec.selector)
        available = {*truncated, *codec.vocabulary.output_tokens}
        prefix = [token for term in terms if set(term) - available for token in term]
        tokens = [*prefix, *truncated][: settings.text.max_source]
    source = codec.source(tokens)
    term_ids = {
        term: tuple(codec.vocabulary.encode(term_tokens, source.extension).tolist())
        for term, term_tokens in zip(constraints.keep, terms, strict=True)
    }
    if not all(
        ids
        and UNK not in ids
        and (settings.model.copying or max(ids) < codec.vocabulary.output_size)
        for ids in term_ids.values()
    ):
        return source, None

    @lru_cache(4096)
    def text(ids: TokenIds) -> str:
        return codec.text(ids, source._replace(prompt_tokens=()))

    @lru_cache(4096)
    def missing(ids: TokenIds) -> list[TokenIds]:
        return [term_ids[term] for term in constraints.missing(text(ids))]

    return source, TokenConstraints(
        missing, lambda ids, finished: constraints.allows(text(ids), finished)
    )
