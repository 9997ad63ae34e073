"""The networks that implement `zhaiyao.contract`, and their parts. `network.py` assembles them."""
