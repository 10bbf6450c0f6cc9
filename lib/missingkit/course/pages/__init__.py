"""Offline HTML pages: feedback, the class report, and the lecture site and slides."""
