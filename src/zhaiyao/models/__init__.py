"""Networks that fulfil `zhaiyao.contract`, and their parts."""
