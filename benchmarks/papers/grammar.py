"""Does pretraining find the trees of a small grammar from its sentences alone?

python -m benchmarks.papers.grammar
"""

import random
from functools import partial
from pathlib import Path
from typing import Any

from modeling_symneural.text.given_trees import Bracketing, parse_brackets
from symneural.evaluation.tree_analysis import analyse_trees

from ..common import benchmark_parser, parse, run, stored, trivial_trees

# Words go together by kind, as they do in a language: an adjective suits its noun, and a verb its object.
_KINDS = {
    "person": ("king nurse pilot farmer", "kind angry clever", "greets thanks follows", "with"),
    "animal": ("dog horse goat fox", "furry wild tame", "feeds pets chases", "beside"),
    "food": ("bread soup apple cake", "sweet fresh salty", "eats cooks tastes", "for"),
    "place": ("house garden market bridge", "old narrow crowded", "enters builds visits", "near"),
}


def _word(rng: random.Random, kind: str, part: int) -> str:
    return rng.choice(_KINDS[kind][part].split())


def _noun_phrase(rng: random.Random, kind: str, depth: int) -> str:
    """NP -> Det N | Det (Adj N) | NP (P NP). The determiner agrees with the noun in number."""
    plural = rng.random() < 0.5
    noun = _word(rng, kind, 0) + "s" * plural
    noun = f"({_word(rng, kind, 1)} {noun})" if rng.random() < 0.4 else noun
    phrase = f"({rng.choice(['these', 'some', 'two'] if plural else ['this', 'a', 'one'])} {noun})"
    if depth < 1 and rng.random() < 0.35:
        other = rng.choice(list(_KINDS))
        return f"({phrase} ({_word(rng, other, 3)} {_noun_phrase(rng, other, depth + 1)}))"
    return phrase


def _clause(rng: random.Random) -> str:
    """Clause -> NP (V NP)."""
    subject, thing = rng.choice(["person", "animal"]), rng.choice(list(_KINDS))
    return f"({_noun_phrase(rng, subject, 0)} ({_word(rng, thing, 2)} {_noun_phrase(rng, thing, 0)}))"


def sample_tree(rng: random.Random) -> Bracketing:
    """S -> Clause | Clause (Conj Clause)."""
    tree = _clause(rng)
    if rng.random() < 0.25:
        tree = f"({tree} ({rng.choice(['and', 'but', 'while'])} {_clause(rng)}))"
    return parse_brackets(tree, labelled=False)


def tree_scores(folder: Path, gold: list[Bracketing]) -> dict[str, Any]:
    """F1 against `gold` of the model's two kinds of tree, and of the trivial ones."""
    rng = random.Random(0)
    trees = {kind: trivial_trees(kind, gold, rng) for kind in ("random", "left", "right")}
    trees |= {kind: parse(folder, gold, from_chart=kind == "chart") for kind in ("parser", "chart")}
    runs = analyse_trees(trees, gold, convention="induction")["runs"]
    return {f"f1_{kind}": scores["f1_gold"] / 100 for kind, scores in runs.items()}


def measure(folder: Path, seed: int, flags: list[str]) -> dict[str, Any]:
    rng = random.Random(seed)
    train = [" ".join(sample_tree(rng).words) for _ in range(10000)]
    seen = set(train)
    held_out = [tree for tree in (sample_tree(rng) for _ in range(1000)) if " ".join(tree.words) not in seen]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "text.txt").write_text("\n".join(train), encoding="utf-8")
    sizes = "hidden_size=32,intermediate_size=64,parser_embedding_size=32,parser_hidden_size=32"
    metrics = run(
        "pretrain", folder, "--train_file", folder / "text.txt", "--vocab_size", 600, "--config_overrides", sizes,
        "--max_steps", 1500, "--learning_rate", 3e-3, "--parser_learning_rate", 3e-3,
        "--max_batch_tokens", 256, "--seed", seed, *flags,
    )  # fmt: skip
    return tree_scores(folder, held_out) | {"seconds": metrics["train_runtime"]}


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    args, flags = parser.parse_known_args()
    for seed in args.seeds:
        stored("grammar", f"seed {seed}", partial(measure, args.work / f"grammar-{seed}", seed, flags), args.again)


if __name__ == "__main__":
    main()
