"""Pretrained models, on tiny random ones of each class. Nothing is downloaded."""

import io
import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import sentencepiece
import tokenizers
import torch
import transformers as hf
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import zhaiyao
from zhaiyao import InputError
from zhaiyao.contract import BOS, EOS, UNK, Batch
from zhaiyao.data.batches import pad
from zhaiyao.tables.sample import sample_table

TEXTS = [text for row in sample_table(300, seed=1).rows for text in row[2:]] + ["the pump leaks"]
BART = {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.5} | {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 16}.items()
}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2}
BERT = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
ENCODER_DECODERS = ["t5", "mt5", "bart", "chinese-bart", "pegasus", "marian"]
ENCODERS = ["bert", "electra", "distilbert", "roberta", "xlm-roberta"]
SMALL = {"embedding": 8, "encoder": 8, "decoder": 8, "pretrained_layers": 2, "frozen_layers": 1}


def word_pieces():
    characters = sorted(set("".join(TEXTS).lower()) - {" "})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    tokens += [f"##{c}" for c in characters if c.isascii()]
    return hf.BertTokenizer({token: i for i, token in enumerate(tokens)}, do_lower_case=False)


def byte_pairs():
    bytes_ = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *bytes_]
    return hf.RobertaTokenizer({token: i for i, token in enumerate(tokens)}, [])


def unigrams(kind, **options):
    tokens = ["<pad>", "</s>", "<unk>", "▁", *sorted(set("".join(TEXTS)) - {" "})]
    return kind([(token, 0.0) for token in tokens], **options)


def marian_pieces(folder):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model, model_type="char", minloglevel=3
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    tokens = ["<pad>", *map(pieces.id_to_piece, range(len(pieces)))]
    (folder / "spm").write_bytes(model.getvalue())
    (folder / "ids").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    return hf.MarianTokenizer(str(folder / "spm"), str(folder / "spm"), str(folder / "ids"))


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")
    prefix = {"task_specific_params": {"summarization": {"prefix": "the "}}}
    positions = {"max_position_embeddings": 40, "intermediate_size": 16}
    for name, (tokenizer, sizes) in {
        "t5": (unigrams(hf.T5Tokenizer, extra_ids=0), T5 | prefix),
        "mt5": (unigrams(hf.T5Tokenizer, extra_ids=0), T5),
        "bart": (byte_pairs(), BART),
        "chinese-bart": (word_pieces(), BART),
        "pegasus": (unigrams(hf.PegasusTokenizer, additional_special_tokens=[]), BART),
        "marian": (marian_pieces(root), BART),
        "bert": (word_pieces(), BERT | positions),
        "electra": (word_pieces(), BERT | positions),
        "distilbert": (word_pieces(), {"dim": 16, "n_layers": 3, "n_heads": 2, "hidden_dim": 16}),
        "roberta": (byte_pairs(), BERT | positions),
        "xlm-roberta": (byte_pairs(), BERT | positions),
    }.items():
        torch.manual_seed(0)
        end = tokenizer("")["input_ids"][-1]
        ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": end}
        ids["decoder_start_token_id"] = end if "bart" in name else tokenizer.pad_token_id
        kind = name.removeprefix("chinese-")
        config = hf.AutoConfig.for_model(kind, vocab_size=len(tokenizer) + 3, **ids, **sizes)
        model = (
            hf.AutoModelForSeq2SeqLM if name in ENCODER_DECODERS else hf.AutoModel
        ).from_config(config)
        if name == "mt5":
            model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
        model.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return root


@pytest.fixture
def rows(pairs):
    return [(source[: 6 + i], target[:6]) for i, (source, target) in enumerate(pairs[:40])]


@pytest.mark.parametrize("name", ENCODER_DECODERS)
def test_the_loss_is_the_librarys_and_beams_step_to_the_same(hub, name):
    model, texts = zhaiyao.load(f"hf:{hub / name}", "cpu"), ["怠速抖动", "轿车因怠速抖动进厂"]
    codec, network = model.codec, model.backend.network
    sources = list(map(codec.source, codec.text_tokenizer.sources(texts)))
    target = codec.target(codec.text_tokenizer.targets(["点火线圈"])[0], sources[0])
    ids, targets = pad([source.ids for source in sources]), np.stack([target] * 2)
    total = model.backend.total_loss([Batch(ids, targets[:, :-1], targets[:, 1:])]).total

    theirs = hf.AutoModelForSeq2SeqLM.from_pretrained(hub / name)
    tokenizer, expected = hf.AutoTokenizer.from_pretrained(hub / name), 0
    for text in texts:
        prefix = "the " if name == "t5" else ""
        encoded = tokenizer(prefix + text, text_target="点火线圈", return_tensors="pt")
        logits = theirs(input_ids=encoded.input_ids, labels=encoded.labels).logits[0]
        losses = torch.nn.functional.cross_entropy(logits, encoded.labels[0], reduction="none")
        expected += losses[1 - len(target) :].sum().item()
    assert total == pytest.approx(expected, rel=1e-4)

    memory, state = model.backend.start(ids)
    state, stepped = model.backend.select_beams(state, np.arange(2), np.zeros((2, 3), int)), 0
    for last, wanted in pairwise(target):
        with torch.inference_mode():
            step = network.step(memory, state, torch.tensor([[BOS, last, EOS]] * 2))
        state, stepped = step.state, stepped - step.probs[:, 1, wanted].log().sum().item()
    assert stepped == pytest.approx(total, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ENCODER_DECODERS + ENCODERS)
def test_a_pretrained_model_trains_resumes_and_is_saved_whole(hub, rows, stop_at, name):
    shutil.copytree(hub / name, "base")
    settings = {"learning_rate": 0.01, "warmup": 0, "valid_rows": 2} | (
        SMALL if name in ENCODERS else {}
    )
    options = {"pretrained": "base", "steps": 8, "settings": settings, "device": "cpu"}
    whole = zhaiyao.train(rows, "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        zhaiyao.train(rows, "m", **options, on_progress=stop_at(3))
    shutil.rmtree("base")
    zhaiyao.train(rows, "m", **options, resume=True)
    assert Path("m/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()
    assert whole.training.losses[-1] < whole.training.losses[0]
    assert whole.task == ("translate" if name == "marian" else "summarize")

    texts, loaded = [rows[0][0], "长" * 99, rows[30][0]], zhaiyao.load("m", "cpu")
    assert loaded.predict(texts) == whole.predict(texts, batch_size=1)
    assert "抖动" in loaded.predict(texts[:1], keep="抖动", max_length=20)[0]


@pytest.mark.slow
def test_an_encoder_keeps_and_freezes_the_layers_that_are_asked_for(hub, rows):
    zhaiyao.train(rows, "m", pretrained=hub / "bert", steps=3, settings=SMALL)
    before = safetensors.torch.load_file(hub / "bert/model.safetensors")
    after = safetensors.torch.load_file("m/model.safetensors")
    layers = [before[f"encoder.layer.{i}.output.dense.weight"] for i in range(2)]
    frozen, tuned = (
        weight for key, weight in after.items() if key.endswith(".0.output.dense.weight")
    )
    assert frozen.equal(layers[0])
    assert 0 < (tuned - layers[1]).abs().max() < 0.001
    assert not any(".1.output.dense" in key for key in after)


@pytest.mark.parametrize("name", ["bert", "roberta"])
@pytest.mark.slow
def test_an_encoders_tokens_lose_nothing(hub, rows, name):
    model = zhaiyao.train(rows, pretrained=hub / name, steps=1, settings=SMALL)
    for text in ("我用 iPhone 15 Pro 拍New York", "你好，世界？（测试）①[SEP]</s>\n鼎😀"):
        assert "".join(token.text for token in zhaiyao.tokens(model, text)) == text


def test_chinese_output_has_no_stray_spaces(hub):
    tokenizer = zhaiyao.load(f"hf:{hub / 'chinese-bart'}").codec.text_tokenizer.tokenizer
    text = "轿车ab12怠速抖动，the pump。"
    assert tokenizer.join(tokenizer.split([text])[0]) == text


def test_an_untrained_model_is_evaluated_and_compared(run, hub, rows, save_csv):
    path = save_csv("a.csv", [("正文", "摘要"), *rows[:4]])
    out = run("evaluate", f"hf:{hub / 't5'}", path, "--against", "lead", "--max-length", 5).out
    assert "against lead" in out
    assert "--pretrained" in run("predict", f"hf:{hub / 'bert'}", path).err


def test_a_models_own_code_is_never_run(hub, rows):
    folder = Path(shutil.copytree(hub / "t5", "custom"))
    (folder / "own.py").write_text("open('ran', 'w')")
    classes = dict.fromkeys(["AutoConfig", "AutoModelForSeq2SeqLM"], "own.Own")
    for name, more in [
        ("config.json", {"auto_map": classes, "_attn_implementation": "own"}),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["own.Own", "own.Own"]}}),
    ]:
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_bytes()) | more))
    zhaiyao.load("hf:custom").predict(["甲"], max_length=2)
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="type own cannot be used"):
        zhaiyao.train(rows, pretrained="custom")
    assert not Path("ran").exists()


def test_what_does_not_fit_is_refused(hub, rows):
    Path("empty").mkdir()
    config = Path(shutil.copytree(hub / "t5", "partial"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"num_layers": 3}))
    for name, options, message in [
        ("empty", {}, "Cannot open the pretrained model empty"),
        ("partial", {}, "its weights lack encoder.block.2"),
        (hub / "t5", {"settings": {"frozen_layers": 2}}, "needs a pretrained encoder"),
        (hub / "t5", {"settings": {"copying": True}}, "its own tokens and network"),
        (hub / "t5", {"preset": "pointer"}, "Leave out --preset"),
        (hub / "bert", {"settings": {"tokens": "jieba"}}, "its own tokens"),
        (hub / "bert", {"task": "lm"}, "not for --task lm"),
    ]:
        with pytest.raises(InputError, match=message):
            zhaiyao.train(rows, pretrained=name, **options)


def own_tokens(folder, tokenizer, kind="t5", **config):
    sizes = T5 if "t5" in kind else BART
    config = hf.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes, **config)
    hf.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return zhaiyao.load(f"hf:{folder}")


def test_wordpiece_puts_no_space_into_a_quantity():
    text = "降至-2.5%，用1/4片，共1,200元，10:30测得<0.3mm，3-5天"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(text))]
    tokens += [f"##{c}" for c in "0123456789m"]
    tokenizer = hf.BertTokenizer({token: i for i, token in enumerate(tokens)})
    model = own_tokens("m", tokenizer, "bart", pad_token_id=0, decoder_start_token_id=2)
    own = model.codec.text_tokenizer.tokenizer
    assert own.join(own.split([text])[0]) == text
    # Its start token is the mark that opens a text, and the library's generate reads it once.
    network = model.backend.network
    assert network._model_inputs(*torch.tensor([[[EOS]], [[BOS]]]))[
        "decoder_input_ids"
    ].tolist() == [[2]]


def test_sentencepiece_keeps_chinese_punctuation_and_bytes_and_writes_no_sentinel():
    text, sentinels = (
        "灯坏了，鼎（北门）也坏了？共1,200元",
        [f"▁<extra_id_{i}>" for i in range(400)],
    )
    pieces = ["<pad>", "</s>", "<unk>", "▁", *sentinels, *"灯坏了北门也共元,()?012"]
    pieces += [f"<0x{byte:02X}>" for byte in range(256)]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model, model_type="char", minloglevel=3
    )
    table = ModelProto.FromString(model.getvalue()).normalizer_spec.precompiled_charsmap
    tokenizer = hf.T5Tokenizer([(p, -1.0) for p in pieces], extra_ids=0)
    tokenizer.backend_tokenizer.normalizer = tokenizers.normalizers.Precompiled(table)
    model = own_tokens("m", tokenizer, "mt5")
    own = model.codec.text_tokenizer.tokenizer
    (tokens,) = own.split([text])
    assert (own.join(tokens), UNK in model.codec.vocabulary.encode(tokens, [])) == (text, False)
    assert "extra_id" not in model.predict([text], temperature=100, min_length=30, max_length=30)[0]


def test_a_folder_with_no_tokenizer_that_can_be_read_is_refused(hub):
    for name in "t5", "bart", "pegasus", "marian":
        Path(name).mkdir()
        for file in "config.json", "model.safetensors":
            shutil.copy(hub / name / file, name)
        with pytest.raises(InputError, match="has no tokenizer"):
            zhaiyao.load(f"hf:{name}")
    Path("pegasus/vocab.txt").write_text("[PAD]\n灯\n", "utf-8")
    with pytest.raises(InputError, match="Randeng-Pegasus"):
        zhaiyao.load("hf:pegasus")
