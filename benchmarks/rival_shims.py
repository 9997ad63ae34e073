"""What the rivals' own commands cannot do. `rivals.py` runs this in their environment."""

import sys
import time
from pathlib import Path


def copy(checkpoint: str, *flags: str) -> None:
    """Decode with a model that copies, around three faults of OpenNMT-py 3.5.1."""
    import torch
    from onmt import inference_engine
    from onmt.bin.translate import main
    from onmt.translate.translator import Inference

    # Its loader looks for the generator's weights among the model's.
    saved, mended = torch.load(checkpoint), Path(checkpoint).with_name("mended.pt")
    generator, saved["generator"] = saved["generator"], None
    saved["model"] |= {f"generator.{name}": weight for name, weight in generator.items()}
    torch.save(saved, mended)

    build, decode = inference_engine.build_dynamic_dataset_iter, Inference._decode_and_generate

    def with_source_maps(*given: object, **named: object) -> object:
        return build(*given, **named | {"copy": True})

    def with_own_vocabularies(self, inputs, encoded, batch, *given, **named):
        """It drops the rows that have ended from all but these."""
        if (rows := named.get("batch_offset")) is not None:
            batch = batch | {"src_ex_vocab": [batch["src_ex_vocab"][int(row)] for row in rows]}
        return decode(self, inputs, encoded, batch, *given, **named)

    inference_engine.build_dynamic_dataset_iter = with_source_maps
    Inference._decode_and_generate = with_own_vocabularies
    sys.argv[1:] = "-model", str(mended), "-self_attn_type", "scaled-dot", *flags
    main()


def ct2(checkpoint: str, source: str, *numbers: str) -> None:
    """Convert a Transformer to int8 and time it, with a batch on each core."""
    from ctranslate2 import Translator, converters

    (beam, batch, length, cores), folder = map(int, numbers), Path(checkpoint).with_name("ct2")
    converter = converters.OpenNMTPyConverter(checkpoint, unsafe_deserialization=True)
    converter.convert(str(folder), quantization="int8", force=True)
    model = Translator(str(folder), compute_type="int8", inter_threads=cores, intra_threads=1)
    rows = list(map(str.split, Path(source).read_text("utf-8").splitlines()))
    lengths = {"min_decoding_length": length, "max_decoding_length": length}
    began = time.perf_counter()
    model.translate_batch(rows, beam_size=beam, max_batch_size=batch, **lengths)
    print(f"Total translation time (s): {time.perf_counter() - began}")


if __name__ == "__main__":
    {"copy": copy, "ct2": ct2}[sys.argv[1]](*sys.argv[2:])
