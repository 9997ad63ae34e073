import zhaiyao
from zhaiyao.inference.alignment import align
from zhaiyao.results import Prediction


def test_without_attention_equal_text_is_traced():
    source = "The main pump leaks. Replace the Pump seal, 25 mm."
    parts = align(zhaiyao.load("lead"), source, "in pump seal 2 mm")
    words = [(p.text, p.copied, p.not_in_source) for p in parts if p.text != " "]
    assert words == [
        ("in", False, False),
        ("pump", True, False),
        ("seal", True, False),
        ("2", False, True),
        ("mm", True, True),
    ]
    assert parts[2].links == [(source.index("Pump"), source.index(" seal"), 1)]


def test_links_point_into_a_source_that_was_cut_to_its_passages(model, new_pairs):
    source = "".join(text for text, _ in new_pairs[:30])
    assert len(source) > model.settings.text.max_source
    copied = [part for part in align(model, source, model.predict([source])[0]) if part.copied]
    assert copied
    assert all(source[start:end] == part.text for part in copied for start, end, _ in part.links)


def test_clauses_that_were_extracted_are_all_copied(model):
    source = "北门的路灯不亮，请来修理。"
    parts = align(model, source, Prediction("请来修理", extracted=True))
    assert [part.links for part in parts] == [[(i, i + 1, 1)] for i in range(8, 12)]
    assert all(part.copied for part in parts)
