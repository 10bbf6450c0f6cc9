"""The tables that missingkit adds to nbgrader's gradebook, and access to any table's rows.

Queries use sqlite3, since importing nbgrader's models takes longer than most commands run.
"""

import json
from datetime import datetime
from sqlite3 import Connection
from types import SimpleNamespace
from typing import Any

# The names of the tables and columns are stored formats.
SCHEMA = """
-- A row is written in the same transaction as the scores that it describes.
CREATE TABLE IF NOT EXISTS missingkit_grading (
    submission_id VARCHAR(32) NOT NULL PRIMARY KEY,  -- submitted_assignment.id
    work VARCHAR(64),  -- fingerprint of the submitted files
    homework VARCHAR(64),  -- fingerprint of the homework and its checks
    limits JSON,  -- the resource limits of the run
    flags JSON,  -- [message]
    hints JSON  -- {notebook: {cell: [hint]}}
);

-- The stat signature that a submission directory had when its fingerprint was `work`.
CREATE TABLE IF NOT EXISTS missingkit_signature (
    submission_id VARCHAR(32) NOT NULL PRIMARY KEY,
    work VARCHAR(64),
    signature VARCHAR(64)
);

-- Each manual score of a cell whose points were set to 0, as a proportion of the former points.
CREATE TABLE IF NOT EXISTS missingkit_zeroed_score (
    grade_id VARCHAR(32) NOT NULL PRIMARY KEY,  -- grade.id
    proportion FLOAT
);

CREATE TABLE IF NOT EXISTS missingkit_failure (
    homework VARCHAR(128) NOT NULL,
    student_id VARCHAR(128) NOT NULL,
    cause TEXT,
    PRIMARY KEY (homework, student_id)
);

-- Rows are only added.
CREATE TABLE IF NOT EXISTS missingkit_adjustment (
    id INTEGER NOT NULL PRIMARY KEY,
    homework VARCHAR(128),
    student_id VARCHAR(128),
    notebook VARCHAR(128),
    question VARCHAR(128),
    score FLOAT,
    max_score FLOAT,
    reason TEXT,
    author TEXT,
    timestamp DATETIME,
    work VARCHAR(64)
);

-- The rubric of a written question, from its first use on the review page.
CREATE TABLE IF NOT EXISTS missingkit_rubric (
    homework VARCHAR(128) NOT NULL,
    question VARCHAR(256) NOT NULL,  -- "NOTEBOOK/CELL"
    mark_scheme TEXT,  -- the source of its first items
    max_score FLOAT,  -- the question's points when the row was written
    entries JSON,  -- {item id: RubricItem}, in order
    PRIMARY KEY (homework, question)
);

-- A row is written in the same transaction as nbgrader's score and comment, which take precedence.
CREATE TABLE IF NOT EXISTS missingkit_assessment (
    grade_id VARCHAR(32) NOT NULL PRIMARY KEY,  -- grade.id
    max_score FLOAT,
    assessment JSON,
    grader TEXT,
    timestamp TEXT  -- ISO 8601
);

-- The latest edit of each answer or rubric item from each browser tab or exported file.
CREATE TABLE IF NOT EXISTS missingkit_review_edit (
    session VARCHAR(64) NOT NULL,
    target VARCHAR(64) NOT NULL,  -- grade.id, or an item id
    homework VARCHAR(128),
    outcome VARCHAR(16),
    edit JSON,  -- includes the replaced value
    PRIMARY KEY (session, target)
);
CREATE INDEX IF NOT EXISTS ix_missingkit_review_edit_homework ON missingkit_review_edit (homework);
"""
JSON_COLUMNS = {"limits", "flags", "hints", "entries", "assessment", "edit"}


def fetch_rows(database: Connection, query: str, *parameters: Any) -> list[Any]:
    """Run ``query``, and return its rows with an attribute for each column."""
    cursor = database.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    rows = [dict(zip(names, row, strict=True)) for row in cursor]
    for name in JSON_COLUMNS.intersection(names):
        for row in rows:
            row[name] = row[name] and json.loads(row[name])
    return [SimpleNamespace(**row) for row in rows]


def upsert_row(database: Connection, table: str, **values: Any) -> None:
    """Insert a row into ``table``, replacing any that has the same primary key."""
    values |= {name: json.dumps(values[name]) for name in JSON_COLUMNS & values.keys()}
    columns, placeholders = ", ".join(values), ", ".join(f":{name}" for name in values)
    database.execute(f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({placeholders})", values)


def format_datetime(timestamp: datetime) -> str:
    """Return a naive ``timestamp`` as SQLAlchemy stores it in a DATETIME column."""
    return timestamp.isoformat(" ", "microseconds")
