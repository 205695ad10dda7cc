"""The README.md that is saved with every model. Its template lies here, as only .py files travel with the code."""

import json
import math
import re
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

# A card with this line is rewritten on saving. Users who edit theirs take the line out.
MARKER = "<!-- Written on saving. Remove this line to keep your edits. -->"
LOWEST_TRANSFORMERS = "5.0.0"  # the oldest release that the saved code is tested on
_TITLE = "A symneural model"

_TEMPLATE = """\
---
{{ card_data }}
---
{{ marker }}

# {{ title }}

{% if kind == "backbone" -%}
An encoder that builds a binary tree over a text and gives a state for each node.
{%- else -%}
A {{ "multi" if multi_label else "single" }}-label {% if phrases -%}
text classifier that explains itself. It cuts a text into phrases, reads each one alone, and adds up their evidence.
{%- elif kind == "yield" -%}
text classifier that explains itself. It builds a binary tree over the words, labels each node, and reads its \
prediction off that tree.
{%- elif kind == "root" -%}
text classifier that reads the root of a binary tree over the words.
{%- elif kind == "pair" -%}
classifier for pairs of texts that reads the roots of their binary trees.
{%- else -%}
text classifier that attends to the nodes of a binary tree, and shows one phrase for each label.
{%- endif %}
{%- endif %}
{%- if source %} It started from {{ source }}, whose licence applies too.{% endif %}

## Usage

It needs torch and Transformers. The lowest version of Transformers that was tried is {{ lowest_transformers }}.
It looks for the model's code only at the top of a repository. If this is a subfolder, download it and pass its path.

```python
{% if kind == "backbone" -%}
from transformers import AutoModel, AutoTokenizer

model = AutoModel.from_pretrained("PATH_OR_REPO", trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained("PATH_OR_REPO", trust_remote_code=True)
model(**tokenizer("Your text", return_tensors="pt"))  # node_spans and last_hidden_state
```
{%- else -%}
from transformers import pipeline

explain = pipeline("span-explanation", model="PATH_OR_REPO", trust_remote_code=True)
explain({{ example }})
```

## Labels

| Label | Training rows |
| --- | --- |
{%- for label, count in labels %}
| {{ label }} | {{ count }} |
{%- endfor %}
{%- endif %}

## Training

{% if not trained -%}
No training data or scores were recorded for these weights.
{%- else -%}
{% if without_rows -%}
Made from the labels' descriptions alone, with no labelled rows. Until it is tuned, its scores are not calibrated.
{%- else -%}
Trained for {{ steps }} steps on {{ data }}{% if rows %} ({{ rows }} rows){% endif %}.
{%- if described_labels %} It started from descriptions of {{ described_labels }} labels.{% endif %}
{%- endif %}
{%- if rows_with_spans %} It learned from the spans of {{ rows_with_spans }} rows too.{% endif %}
{%- if teacher %} {{ taught_rows }} rows are model-labelled, by {{ teacher }}: its mistakes and biases carry over, and \
its licence may apply.{% endif %}

{% if scores -%}
| Data | Measure | Value |
| --- | --- | --- |
{%- for name, measure, value in scores %}
| {{ name }} | {{ measure }} | {{ value }} |
{%- endfor %}
{%- else -%}
No held-out data was scored.
{%- endif %}
{%- endif %}

## Limits

{% if kind == "backbone" -%}
- It predicts no labels.
{%- elif kind in ("root", "pair") -%}
- It does not say which words carry a label.
{%- elif phrases -%}
- It reads each phrase alone, so it misses what needs two phrases together, such as irony.
- The spans are the model's reasons, which need not be a person's.
{%- else -%}
- The spans are the model's reasons, which need not be a person's: it may mark a cue such as "directed by" and not \
the name after it.
- A node's label depends {{ "only on its own words and subtree" if local else "on words outside its span too" }}.
{%- endif %}
{%- if kind == "yield" and not phrases %}
- A phrase carries one label at most, so a text cannot have more labels than words.
{%- endif %}
- The trees are learned, and need not be syntax.
- It reflects its training data, biases included, and is untested on other text.

"""


def _text(value: Any) -> str:
    """Anything as inert Markdown text."""
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return re.sub(r"[^\w .,:/+-]|_", lambda match: f"&#{ord(match[0])};", text)


def _classifier_fields(config: Any, record: dict[str, Any]) -> dict[str, Any]:
    kind, counts = "pair" if config.sentence_pairs else config.head, record.get("label_counts", {})
    example = {"text": "Your text"} | ({"tree": "(Your text)"} if config.needs_trees else {})
    if kind == "pair":
        example |= {f"{key}_pair": value.replace("Your", "Another") for key, value in example.items()}
    return {
        "kind": kind,
        "multi_label": config.multi_label,
        "phrases": config.reads_phrases,
        "example": json.dumps(example if len(example) > 1 else example["text"]),
        "labels": [(_text(name), _text(counts.get(name, ""))) for name in config.id2label.values()],
        "local": not config.backbone_config.contextual_leaves and not config.top_down_layers,
    }


def write_card(config: Any, *, classifier: bool) -> str:
    """The card's text. Its held-out scores are also in its metadata, where the Hub reads them."""
    record = getattr(config, "training_record", None) or {}
    source = getattr(config, "backbone_config", config).source_model
    task = "text-classification" if classifier else "feature-extraction"
    scores = [(name, *score) for name, values in record.get("scores", {}).items() for score in values.items()]
    # The Hub refuses a type that could not be a data set's id, as many a file's name could not.
    types = {name: f"local-{number}" for number, name in enumerate(record.get("scores", {}), 1)}
    results = [
        EvalResult(task, types[name], name or types[name], metric_type=measure, metric_value=float(value))
        for name, measure, value in scores
        if measure != "rows" and value is not None and math.isfinite(value)
    ]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=task,
        tags=["symneural"],
        model_name=_TITLE if results else None,
        eval_results=results or None,
    )
    card = ModelCard.from_template(
        metadata,
        template_str=_TEMPLATE,
        marker=MARKER,
        title=_TITLE,
        lowest_transformers=LOWEST_TRANSFORMERS,
        source=source and _text(source),
        trained=bool(record),
        without_rows="descriptions" in record,
        scores=[[_text(cell) for cell in score] for score in scores],
        **{
            name: _text(record.get(name, ""))
            for name in ("steps", "data", "rows", "rows_with_spans", "teacher", "taught_rows", "described_labels")
        },
        **(_classifier_fields(config, record) if classifier else {"kind": "backbone"}),
    )
    return str(card)
