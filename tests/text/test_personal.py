from zhaiyao.text.personal import anonymized

PHONE = "13705550142"


def test_a_number_is_replaced_alike_in_its_row_and_otherwise_in_others():
    source, target = anonymized([f"电话{PHONE}，收费120元", f"回电{PHONE}"])
    assert (source[2:13], source[13:]) == (target[2:], "，收费120元")
    assert len({PHONE, target[2:], anonymized([f"回电{PHONE}"])[0][2:]}) == 3
