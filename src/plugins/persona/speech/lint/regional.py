"""Words that give a Taiwanese character away as a mainland model."""

import re
from collections.abc import Iterator

from persona.speech.lint.draft import Draft
from persona.speech.lint.findings import Finding, found

# Words that Taiwan uses in another sense (质量, 程序, 土豆, 默认) are left out.
_MAINLAND = re.compile(
    r"""
    (?<![电重忽])视频(?![道率繁]) | 音频(?!率) | 软件 | 硬件 | 屏幕 | 鼠标 | 打印 | 硬盘 | u盘
    | 光盘 | (?<![体国境之以在])内存(?![在有放款]) | 服务器 | 数据库 | 互联网 | 人工智能 | 宽带
    | 网络(?=[上游视连]|信号|不好) | 信息(?!素) | 短信 | 博客 | 二维码 | 充电宝 | 文件夹 | 源代码
    | 操作系统 | 笔记本电脑 | 智能手机 | 分辨率 | 程序员 | 激光 | 截屏 | 表情包
    | 质量(?=[很太真还]?(?:好|差|不错|不好)) | 高质量
    | 出租车 | 公交[车站] | 方便面 | 西红柿 | 酸奶(?!油) | 三文鱼 | 猕猴桃 | 西兰花 | 盒饭
    | 靠谱 | 牛逼 | 给力(?![量气]) | 忽悠 | 咋[了样办整回]
    """,
    re.VERBOSE,
)


def mainland_words(draft: Draft, locale: str) -> Iterator[Finding]:
    if locale.lower().replace("_", "-") not in ("zh-tw", "zh-hant-tw"):
        return
    if match := _MAINLAND.search(draft.own_words):
        yield found("MAINLAND_WORD", draft.as_written(match))
