"""The HTML report. Start with `page`, which fills `page.html`.

A `study` holds the rows and the held-out results. `verdict`, `sections` and `discriminants` write
the text, as `blocks`. `checks` and `assumptions` look for trouble, and `chance` says what guessing
would achieve.

`frozen` fills the same template from an `Evaluation`, and `findings` writes its verdict.
"""
