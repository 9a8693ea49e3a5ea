"""The asv suite. In asv_bench/, after ``asv machine --yes``::

    asv continuous HEAD~1 HEAD --bench Objectives    # compare two commits
    asv run HEAD~5..HEAD && asv publish              # a history, as web pages

Each benchmark has a size named "small", which ``make bench-check`` runs once.
"""
