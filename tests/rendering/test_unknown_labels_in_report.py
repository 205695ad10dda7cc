"""A label of which a row says neither yes nor no is no mistake in the report."""

from made_results import ON_HOLD

from symneural.data import Example
from symneural.inference import with_row
from symneural.rendering import render_html


def test_only_a_multi_label_model_may_give_an_unknown_label(browser, tmp_path):
    example = Example(ON_HOLD["text"], ("service",), unknown_labels=("neutral",))
    for multi_label, share in ((True, "100% right"), (False, " 0% right")):
        page = tmp_path / f"{multi_label}.html"
        page.write_text(render_html(with_row(example, ON_HOLD, multi_label=multi_label)), encoding="utf-8")
        browser.get(page.as_uri())
        assert share in browser.find_element("id", "totals").text
