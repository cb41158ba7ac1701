"""How well and how fast memories are found: python benchmarks/recall.py ../shared/eval"""

import argparse
import asyncio
import json
import os
import random
import time
import tracemalloc
from pathlib import Path
from statistics import mean, quantiles

from persona.llm.embeddings import Embedder
from persona.mind.memory import dictionary, words
from persona.mind.memory.index import Index, search
from persona.mind.memory.query import has_topic
from persona.mind.memory.vectors import Vectors, fuse

STORES, HUMAN_LINES = "memory.jsonl", "human_chat.jsonl"


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def index_of(texts):
    index = Index()
    for key, text in enumerate(texts):
        index.add(key, text)
    return index


def texts_of(stores, part):
    return [each["text"] for store in stores for each in store[part]]


def finder(texts, embedded=None):
    """A search of these texts, fused if their vectors are given."""
    index, vectors = index_of(texts), Vectors()
    if not embedded:
        return lambda query: search([index], query, 10)
    for key, text in enumerate(texts):
        vectors.add(key, embedded[text])

    def find(query):
        hits = search([index], query, 20)
        if not has_topic(query):
            return hits[:10]
        return fuse(hits, vectors.nearest(embedded[query], 20, [hit.key for hit in hits]), 10)

    return find


def accuracy(stores, embedded=None):
    """hit@1, recall@5, and how often a right memory in the top five is said to fit."""
    rows = []
    for store in stores:
        find = finder(texts_of([store], "memories"), embedded)
        for question in store["questions"]:
            hits = find(question["text"])[:5]
            right = [hit for hit in hits if store["memories"][hit.key]["id"] in question["gold"]]
            first = bool(right) and right[0] is hits[0]
            rows.append((first, len(right) / len(question["gold"]), any(h.fits for h in right)))
    return tuple(mean(column) for column in zip(*rows, strict=True))


def stirred(stores, lines, size, embedded=None):
    """The share of strangers' lines that bring anything up from random stores of this size."""
    rng, memories = random.Random(size), texts_of(stores, "memories")
    outcomes = []
    for part in range(5):
        find = finder(rng.sample(memories, size), embedded)
        outcomes += [any(hit.fits for hit in find(line)) for line in lines[part::5]]
    return mean(outcomes)


def scaling(stores, lines):
    rng, memories = random.Random(0), texts_of(stores, "memories")
    facts, asides = [words.terms(t).split() for t in memories], list(map(words.terms, lines))
    queries = rng.sample(texts_of(stores, "questions"), 150) + rng.sample(lines, 150)
    for size in (1000, 100_000):
        stored = [
            " ".join(dict.fromkeys(rng.choice(facts) + rng.choice(asides).split()))
            for _ in range(size)
        ]
        start = time.process_time()
        index = _loaded(stored)
        loading, times = time.process_time() - start, []
        for query in queries:
            start = time.process_time()
            search([index], query, 10)
            times.append(time.process_time() - start)
        print(
            f"{size} memories: p95 {quantiles(times, n=20)[-1] * 1000:.1f} ms, "
            f"loaded in {loading:.2f} s, {_megabytes(_loaded, stored):.1f} MB"
        )
    start = time.process_time()
    for text in memories:
        words.terms(text)
    print(f"terms: {(time.process_time() - start) / len(memories) * 1000:.2f} ms a memory")


def vector_speed():
    rng, vectors = random.Random(0), Vectors()
    kinds = [[rng.gauss(0, 1) for _ in range(384)] for _ in range(300)]
    for key in range(30_000):
        vectors.add(key, kinds[key % 300])
    start = time.process_time()
    for query in kinds[:20]:
        vectors.nearest(query, 20)
    print(f"30000 vectors of 384: {(time.process_time() - start) / 20 * 1000:.0f} ms a search")


def _loaded(stored):
    index = Index()
    for key, terms in enumerate(stored):
        index.add(key, "", terms=terms)
    return index


def _megabytes(build, *arguments):
    tracemalloc.start()
    build(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


async def embed_all(url, model, texts):
    embedder = Embedder(url, os.environ.get("EMBEDDINGS_API_KEY", ""), model, seconds=60)
    texts = list(dict.fromkeys(texts))
    try:
        return dict(zip(texts, await embedder.embed(texts), strict=True))
    finally:
        await embedder.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scaling", action="store_true", help="measure speed and RAM instead")
    parser.add_argument("--embeddings", metavar="URL", help="key in EMBEDDINGS_API_KEY")
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    if not all((options.folder / name).is_file() for name in (STORES, HUMAN_LINES)):
        parser.error(f"no {STORES} or {HUMAN_LINES} in {options.folder}")
    stores = read(options.folder / STORES)
    lines = [line["text"] for line in read(options.folder / HUMAN_LINES)]
    if options.scaling:
        print(f"dictionary: {_megabytes(dictionary.load):.1f} MB")
        scaling(stores, lines)
        vector_speed()
        return
    embedded, lines = None, lines[1::6]
    if options.embeddings:
        texts = texts_of(stores, "memories") + texts_of(stores, "questions") + lines
        embedded = asyncio.run(embed_all(options.embeddings, options.model, texts))
    for name, half in (("tuning", stores[::2]), ("held-out", stores[1::2])):
        figures = accuracy(half, embedded)
        print("{} stores: hit@1 {:.3f}, recall@5 {:.3f}, fits {:.3f}".format(name, *figures))
    for size in (1, 10, 1000):
        share = stirred(stores, lines, size, embedded)
        print(f"human lines that recall something from {size} memories: {share:.1%}")


if __name__ == "__main__":
    main()
