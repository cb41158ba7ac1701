"""One spelling for matching: simplified, lower case, with Chinese punctuation.

The table of traditional characters holds everyday ones and all that the rules use. It is for
comparing text and would not do for converting it.
"""

from string import ascii_lowercase, ascii_uppercase

_TRADITIONAL_THEN_SIMPLIFIED = """
    妳你 們们 個个 這这 裡里 裏里 麼么 麽么 嗎吗 為为 爲为 於于 與与 從从 來来 對对 會会 還还 沒没
    說说 説说 話话 請请 問问 題题 幫帮 謝谢 歡欢 興兴 樂乐 務务 時时 間间 隨随 聯联 繫系 係系 關关
    開开 見见 覺觉 聽听 讓让 給给 過过 後后 現现 發发 髮发 點点 樣样 種种 應应 該该 當当 實实 際际
    確确 認认 識识 議议 試试 嘗尝 嚐尝 慮虑 許许 須须 記记 訴诉 講讲 談谈 論论 討讨 詢询 諮咨 詳详
    細细 語语 詞词 誠诚 諒谅 誤误 調调 證证 評评 設设 計计 訓训 訊讯 訪访 讀读 誰谁 誇夸 讚赞 贊赞
    課课 變变 護护 譜谱 釋释 視视 觀观 親亲 規规 願愿 顧顾 類类 預预 領领 順顺 頻频 額额 顯显 項项
    頭头 顆颗 頁页 頓顿 煩烦 擾扰 擔担 憂忧 惱恼 懼惧 憤愤 慚惭 態态 愛爱 懷怀 戀恋 慣惯 憶忆 慶庆
    憊惫 憐怜 驚惊 難难 傷伤 壓压 緒绪 緊紧 張张 鬆松 緩缓 經经 結结 總总 綜综 統统 續续 繼继 練练
    終终 絕绝 維维 級级 約约 納纳 絡络 網网 線线 紅红 紹绍 編编 績绩 組组 糾纠 紀纪 紙纸 緣缘 綠绿
    繞绕 繃绷 體体 驗验 歷历 曆历 學学 習习 長长 術术 療疗 醫医 藥药 專专 業业 師师 導导 尋寻 將将
    屬属 層层 並并 併并 僅仅 儘尽 盡尽 優优 價价 偉伟 備备 傾倾 傳传 側侧 侶侣 億亿 儀仪 夥伙 倆俩
    內内 兩两 兒儿 決决 況况 減减 準准 溝沟 滿满 濟济 測测 溫温 漸渐 潛潜 淚泪 湧涌 淺浅 灣湾 滾滚
    漢汉 瞭了 無无 熱热 愷恺 煉炼 鍊炼 鍛锻 錯错 鍵键 錄录 錢钱 鐘钟 鐵铁 針针 鋪铺 鏡镜 銳锐 達达
    進进 運运 選选 適适 邊边 遠远 連连 邁迈 遺遗 邏逻 遊游 週周 遲迟 遞递 輕轻 較较 轉转 輔辅 輯辑
    軟软 車车 載载 輸输 輩辈 動动 勵励 勢势 勞劳 勝胜 勁劲 辦办 協协 劃划 畫画 則则 創创 別别 剛刚
    劇剧 劑剂 處处 號号 擇择 據据 換换 擁拥 撐撑 掙挣 採采 擊击 擺摆 擴扩 擬拟 揮挥 損损 掛挂 掃扫
    捨舍 報报 場场 堅坚 壞坏 塊块 執执 夠够 夢梦 奮奋 獎奖 獨独 獲获 穫获 獻献 狀状 猶犹 貓猫 環环
    產产 異异 盤盘 監监 眾众 衆众 礙碍 礎础 碼码 禮礼 禱祷 穩稳 積积 稱称 節节 簡简 範范 籤签 筆笔
    質质 資资 責责 負负 貴贵 費费 賞赏 賴赖 貼贴 買买 賣卖 賽赛 財财 貨货 購购 趨趋 趕赶 踐践 蹤踪
    陽阳 陰阴 險险 階阶 隊队 陸陆 隱隐 離离 雖虽 雙双 雜杂 電电 靈灵 靜静 響响 韌韧 飯饭 飲饮 養养
    餘余 饋馈 館馆 餓饿 飽饱 驟骤 騙骗 馬马 驕骄 魚鱼 鮮鲜 鳥鸟 雞鸡 鳴鸣 麵面 麗丽 黃黄 齊齐 龍龙
    風风 飛飞 氣气 東东 極极 標标 機机 構构 權权 條条 檢检 楊杨 橋桥 樓楼 樹树 檔档 歸归 歲岁 殺杀
    數数 敗败 敵敌 斷断 暫暂 曉晓 暢畅 書书 義义 聲声 職职 聰聪 聞闻 閱阅 闡阐 門门 閉闭 閒闲 鬧闹
    鬥斗 鬱郁 腦脑 臉脸 腳脚 膽胆 臨临 舉举 舊旧 艱艰 華华 萬万 蓋盖 藝艺 薦荐 蘊蕴 著着 葉叶 藍蓝
    虛虚 補补 複复 復复 覆复 製制 裝装 衝冲 衛卫 觸触 豐丰 寫写 寶宝 寬宽 審审 參参 單单 嚴严 員员
    啟启 喚唤 嘆叹 歎叹 喪丧 嚇吓 噓嘘 囉啰 喲哟 唄呗 國国 圖图 圍围 園园 團团 圓圆 區区 厭厌 厲厉
    廣广 廳厅 廢废 庫库 強强 彈弹 彙汇 匯汇 徵征 徑径 徹彻 幾几 幹干 乾干 帶带 帥帅 媽妈 婦妇 孫孙
    戰战 戲戏 戶户 爭争 爺爷 亂乱 隻只 祇只 臺台 佈布 佔占 註注 誌志 癒愈 啞哑 瘋疯 賤贱 罵骂 豬猪
    黨党 軍军 賭赌 槍枪 屍尸 惡恶 髒脏 傘伞 傢家 凍冻 吶呐 唸念 啓启 喫吃 嗚呜 嘍喽 嚮向 夾夹 彎弯
    揚扬 敘叙 敍叙 榮荣 氾泛 涼凉 瀏浏 牀床 獼猕 畢毕 癱瘫 睏困 瞞瞒 絲丝 緻致 纔才 蘭兰 蠻蛮 覽览
    訝讶 誒诶 賦赋 迴回 鋭锐 錶表 鍾钟 閃闪 陣阵 陳陈 餒馁 麪面 齡龄 禦御
"""


def _table() -> dict[int, str]:
    table = {ord(pair[0]): pair[1] for pair in _TRADITIONAL_THEN_SIMPLIFIED.split()}
    wide_offset = ord("Ａ") - ord("A")
    for lower, upper in zip(ascii_lowercase, ascii_uppercase, strict=True):
        for code in (ord(upper), ord(upper) + wide_offset, ord(lower) + wide_offset):
            table[code] = lower
    table.update({ord(digit) + wide_offset: digit for digit in "0123456789"})
    table.update({ord(mark): chr(ord(mark) + wide_offset) for mark in ",?!:;()"})
    return table


_FOLDED = _table()


def fold(text: str) -> str:
    """The text in the one spelling, character for character."""
    return text.translate(_FOLDED)
