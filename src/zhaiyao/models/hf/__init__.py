"""Pretrained Hugging Face networks behind `zhaiyao.contract`."""
