from zhaiyao.text.similarity import SimilarityIndex, varied

TOPICS = "电梯坏了没人修", "工地夜间施工扰民", "食堂饭菜涨价太多"
TEXTS = [f"{topic}，第{i}次反映" for topic in TOPICS for i in range(20)]


def test_the_most_similar_text_is_first():
    assert next(SimilarityIndex(TOPICS).ranked("学校食堂又涨价")) == 2
    assert next(SimilarityIndex(["the lift broke", "The noise is loud"]).ranked("Loud noise")) == 1
    assert list(SimilarityIndex([]).ranked("电梯")) == []


def test_varied_texts_cover_every_topic_and_skip_the_odd_one():
    assert sorted(i // 20 for i in varied([*TEXTS, "鑫淼焱垚犇", "！"], 3)) == [0, 1, 2]


def test_asking_for_more_keeps_the_earlier_choices():
    chosen = varied(TEXTS, 50)
    assert (chosen[:7], len(set(chosen))) == (varied(TEXTS, 7), 50)
