"""What went into a run and what came out. Every line carries a tag that names its chat."""

import re
from collections import Counter

TAG = re.compile(r"c(\d+)n(\d+)z")
PROMISE, ANSWER, ENDING, RINGING = "记下了", "收到", "说完了", "到点了"
_RINGS = re.compile(f"{RINGING}|晚了点")


def tags_in(text):
    return [found[0] for found in TAG.finditer(text)]


def chats_in(text):
    return {int(found[1]) for found in TAG.finditer(text)}


class Ledger:
    def __init__(self):
        self.faults = Counter()
        self.asked = {}
        """Each tag, and the fault during which it was said."""
        self.arrived = []
        """The chat and text of each message that reached QQ."""
        self.committed = set()
        """The tags of all the memories that were ever seen in the database."""
        self.written = {}
        """When the model was last asked to put each reminder into words."""
        self.cut_short = set()
        """Those that were on their way out when the process or its socket was cut."""
        self.stuck = []

    def new_tag(self, chat, fault):
        tag = f"c{chat}n{len(self.asked)}z"
        self.asked[tag] = fault
        return tag

    def said(self, word):
        return {tag for _, text in list(self.arrived) if word in text for tag in tags_in(text)}

    @property
    def rung(self):
        texts = (text for _, text in list(self.arrived) if _RINGS.search(text))
        return Counter(tag for text in texts for tag in tags_in(text))

    @property
    def unrung(self):
        return self.said(PROMISE) - self.rung.keys()

    def breaches(self, requests, memories, log, secrets):
        """By invariant, what broke it."""
        tagged = Counter(text for _, text in self.arrived if TAG.search(text))
        shown = "\n".join([log, *(text for _, text in self.arrived)])
        # What was only queued may go with a killed process, and with nothing else.
        meant = {tag for tag in self.said(ENDING) if self.asked[tag] != "kill"}
        found = {
            "committed memories lost": self.committed - memories,
            "memories of a whole reply never stored": meant - memories,
            "reminders lost": self.unrung - self.cut_short,
            "sent twice": {each for each, times in (tagged + self.rung).items() if times > 1},
            "sent to another chat": {t for chat, t in self.arrived if chats_in(t) - {chat}},
            "prompts that mix chats": {r.text for r in requests if len(chats_in(r.text)) > 1},
            "prompts without the character": {r.text for r in requests if "小满" not in r.texts[0]},
            "markers or reasoning sent": {t for _, t in self.arrived if re.search(r"\[\[|盘算", t)},
            "secrets shown": {secret for secret in secrets if secret in shown},
            "chats stuck": self.stuck,
        }
        return {
            invariant: sorted((each, self.asked.get(each)) for each in culprits)
            for invariant, culprits in found.items()
            if culprits
        }

    def __str__(self):
        return (
            f"{self.faults.total()} faults: {dict(sorted(self.faults.items()))}\n"
            f"{len(self.asked)} messages in, {len(self.arrived)} out;"
            f" {len(self.committed)} memories committed; {len(self.said(PROMISE))} reminders"
            f" promised, {len(self.unrung & self.cut_short)} of them cut off on the way out"
        )
