"""The bundled sample: synthetic Chinese notes, put together from the phrases below.

No note describes a real person, car or paper, and none is medical advice.
"""

import random
import string

from zhaiyao.i18n import _
from zhaiyao.tables.cells import Grid
from zhaiyao.tables.table import Table

HEADER = ["编号", "类别", "正文", "摘要"]

_CARS = "轿车 越野车 面包车 皮卡 商务车 旅行车 小货车 两厢车 出租车 教练车".split()
# Each line has a symptom, the faulty part and its condition.
_FAULTS = [
    line.split()
    for line in """
    冷车启动困难 火花塞 积碳严重
    怠速抖动 点火线圈 老化漏电
    刹车时有异响 刹车片 磨损到限
    水温偏高 节温器 卡滞不开
    空调不制冷 冷凝器 有裂纹
    方向盘发沉 助力泵 压力不足
    换挡顿挫 变速箱滤芯 堵塞
    过坎时底盘松散 下摆臂胶套 开裂
    加速无力 燃油泵 供油不稳
    电瓶经常亏电 发电机 输出偏低
    大灯忽明忽暗 搭铁线 锈蚀
    机油消耗过快 气门油封 硬化
    高速行驶跑偏 转向拉杆 变形
    雨刮不回位 雨刮电机 触点烧蚀
    """.strip().splitlines()
]
# Each line has a symptom, a clinical sign, the diagnosis and the treatment.
_VISITS = [
    line.split()
    for line in """
    咳嗽咳痰 双肺呼吸音粗 急性支气管炎 止咳化痰
    咽痛发热 扁桃体红肿 急性扁桃体炎 抗感染
    上腹隐痛 剑突下轻压痛 慢性胃炎 抑酸护胃
    头晕头胀 血压偏高 高血压 降压
    口干多饮 空腹血糖升高 糖尿病 降糖
    鼻塞流涕 鼻黏膜水肿 过敏性鼻炎 抗过敏
    腰部酸痛 腰肌紧张 腰肌劳损 理疗
    腹泻腹胀 肠鸣音活跃 急性肠炎 补液
    皮肤瘙痒 四肢散在红疹 湿疹 外用药
    眼红流泪 结膜充血 结膜炎 滴眼液
    膝盖肿痛 关节活动受限 骨关节炎 消炎止痛
    乏力心慌 血红蛋白偏低 缺铁性贫血 补铁
    """.strip().splitlines()
]
_METHODS = (
    "注意力机制 图神经网络 迁移学习 遗传算法 卡尔曼滤波 随机森林 强化学习 小波变换 知识蒸馏 "
    "粒子群优化 支持向量机 对比学习 模糊聚类 稀疏表示"
).split()
_OBJECTS = (
    "风机叶片 城市路网 锂电池 遥感影像 古籍文字 冷链仓库 桥梁裂缝 茶园虫害 配电网 河流水质".split()
)
_TASKS = "缺陷检测 状态预测 异常识别 风险评估 自动分类 参数估计".split()
_TROUBLES = "精度不高 计算量大 样本稀少 易受噪声干扰 难以实时运行".split()


def sample_table(rows: int = 3000, seed: int = 0) -> Table:
    """Return repair notes, clinic notes and abstracts with their summaries."""
    rng = random.Random(seed)
    generators = {"维修": _repair_note, "门诊": _clinic_note, "论文": _paper_abstract}
    grid: Grid = []
    for number in range(1, rows + 1):
        kind = rng.choice(list(generators))
        grid.append([number, f"{kind}（合成）", *generators[kind](rng)])
    return Table(_("the sample"), HEADER, grid)


def _repair_note(rng: random.Random) -> tuple[str, str]:
    (symptom, part, state), (_symptom, sound_part, _state) = rng.sample(_FAULTS, 2)
    car = _code(rng) + rng.choice(_CARS)
    action = rng.choice(["更换", "修复", "订购"])
    checks = [
        rng.choice([f"检查{sound_part}，未见异常。", f"起初怀疑{sound_part}，测试后排除。"]),
        rng.choice([f"拆检发现{part}{state}。", f"技师确认{part}{state}。", f"{part}已{state}。"]),
    ]
    rng.shuffle(checks)
    note = [
        rng.choice(
            [f"车主反映{car}{symptom}，", f"一辆{car}因{symptom}进厂，", f"{car}最近{symptom}，"]
        ),
        f"已行驶{rng.randint(2, 25)}万公里。",
        _maybe(rng, "车主说上个月刚做过保养。", "读取故障码，没有记录。", "路试时故障再次出现。"),
        *checks,
        rng.choice([f"与车主沟通后{action}该部件。", f"当天下午完成{action}。"]),
        _maybe(rng, "已提醒按时保养。", f"工时费{rng.randint(8, 60)}0元。", "三天后电话回访。"),
    ]
    return "".join(note), f"{car}{symptom}，已{action}{part}"


def _clinic_note(rng: random.Random) -> tuple[str, str]:
    (symptom, sign, illness, treatment), (absent, _sign, past, _cure) = rng.sample(_VISITS, 2)
    age, duration = f"{rng.randint(18, 89)}岁", f"{rng.randint(2, 14)}{rng.choice('天周')}"
    sex = rng.choice("男女")
    history = [
        _maybe(rng, f"否认{absent}。", f"不伴{absent}。"),
        _maybe(rng, f"{rng.randint(2, 9)}年前曾患{past}。", "无药物过敏史。"),
        _maybe(rng, "睡眠和饮食尚可。", "自行休息后未见好转。", "近期工作劳累。"),
    ]
    rng.shuffle(history)
    note = [
        rng.choice([f"患者{sex}，{age}，", f"{age}{sex}性患者，"]),
        rng.choice([f"因{symptom}{duration}就诊。", f"{duration}前开始{symptom}。"]),
        *history,
        rng.choice([f"检查见{sign}，", f"查体：{sign}。"]),
        rng.choice([f"考虑{illness}，", f"初步诊断为{illness}，"]),
        f"给予{treatment}治疗。",
        _maybe(rng, f"嘱{rng.randint(3, 10)}天后复诊。", "如有加重随时来院。"),
    ]
    return "".join(note), f"{age}{sex}性{symptom}{duration}，诊断{illness}"


def _paper_abstract(rng: random.Random) -> tuple[str, str]:
    method, baseline = rng.sample(_METHODS, 2)
    subject, task, trouble = rng.choice(_OBJECTS), rng.choice(_TASKS), rng.choice(_TROUBLES)
    name = _code(rng)
    note = [
        _maybe(rng, f"{subject}的数据近年来增长很快。", "人工处理费时费力。"),
        rng.choice(
            [f"针对{subject}{task}中{trouble}的问题，", f"现有的{subject}{task}方法{trouble}，为此"]
        ),
        rng.choice(
            [f"本文引入{method}，提出了{name}模型。", f"设计了以{method}为核心的{name}模型。"]
        ),
        _maybe(rng, "先对原始数据去噪，再提取多尺度特征。", "模型分两个阶段训练。"),
        rng.choice([f"与{baseline}相比，", f"在{rng.randint(2, 6)}个数据集上，相对于{baseline}，"]),
        rng.choice(["准确率提高了", "误差降低了", "耗时减少了"])
        + f"{rng.randint(20, 190) / 10}%。",
    ]
    return "".join(note), f"{name}：基于{method}的{subject}{task}"


def _maybe(rng: random.Random, *sentences: str) -> str:
    """Return one of the sentences, or none."""
    return rng.choice(["", *sentences])


def _code(rng: random.Random) -> str:
    """Return a made-up model code, which a model can get right only by copying it."""
    return "".join(rng.choices(string.ascii_uppercase, k=2)) + str(rng.randint(1, 999))
