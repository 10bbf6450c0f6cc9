"""The model selection of ``method="auto"``, which runs once, before the chains."""
