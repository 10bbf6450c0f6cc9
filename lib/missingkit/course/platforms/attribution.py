"""Match each upload to students on the roster. An ambiguous upload is left unmatched."""

from collections import defaultdict
from collections.abc import Mapping

from missingkit.course.errors import CourseError
from missingkit.course.messages import suggest_choice
from missingkit.course.platforms.uploads import Sender, Upload
from missingkit.course.roster.person import Person, is_platform_kind, normalize_key
from missingkit.course.roster.store import Match, Roster

type SentUploads = list[tuple[Sender, Upload]]


def attribute_uploads(
    uploads: list[Upload], roster: Roster, homework: str, assign: Mapping[str, str]
) -> tuple[dict[str, SentUploads], list[str]]:
    """Return the uploads by student id, and a message for each unmatched sender.

    ``assign`` maps a sender's label to a student. Newly observed keys are added to ``roster``.
    """
    by_label: dict[str, SentUploads] = defaultdict(list)
    by_student, unmatched = {}, []
    for upload in uploads:
        for sender in upload.senders:
            by_label[sender.label].append((sender, upload))
        if not upload.senders:
            reason = "the download does not say who submitted this"
            if upload.group:
                reason = "the worksheet does not have exactly one group of this name"
            unmatched.append(f"{upload}: {reason}")

    people = {label: sent[0][0].person for label, sent in by_label.items()}
    is_closed = roster.is_closed
    for label, person in people.items():
        if "id" in person.keys:
            person.name = label if is_closed else ""  # a directory may have a student's full name
    for label, query in assign.items():
        if label not in people:
            raise CourseError(
                f"--assign: this download has no {label!r}.{suggest_choice(label, people)}"
            )
        people[label] = Person(keys={"id": _transfer_keys(people[label].keys, query, roster)})

    matches = roster.match_people(list(people.values()))
    for (label, person), match in zip(people.items(), matches, strict=True):
        student = match.student
        if student is None and person.anonymous:
            student_id = f"anonymous-{homework}-{label}"
            placeholder = Person(keys={"id": student_id})
            student = roster.students.get(student_id) or roster.add_student(placeholder)
        elif student is None and not is_closed and not _is_case_conflict(label, match):
            student = roster.add_student(person)
        if student is None:
            unmatched.append(_describe_unmatched(label, person, match))
            continue
        if "id" not in person.keys:
            student.add_details(person)
        by_student[student.id] = by_label[label]
    return by_student, unmatched


def _transfer_keys(keys: dict[str, str], query: str, roster: Roster) -> str:
    """Move ``keys`` from other students to the one that ``query`` denotes, and return its id."""
    student = roster.find_student(query, "(given to --assign)")
    for other in roster.students.values():
        if other is not student:
            other.keys = {kind: key for kind, key in other.keys.items() if keys.get(kind) != key}
    student.keys |= {kind: key for kind, key in keys.items() if is_platform_kind(kind)}
    return student.id


def _is_case_conflict(label: str, match: Match) -> bool:
    """Return whether two directories, such as Ann and ann, match one student."""
    return any(normalize_key("id", label) == normalize_key("id", each) for each in match.candidates)


def _describe_unmatched(label: str, person: Person, match: Match) -> str:
    sender = label if person.name in ("", label) else f"{person.name} ({label})"
    if not match.candidates:
        return f"{sender} is not on the roster"
    suffix = ", but so could someone else in this download" if len(match.candidates) == 1 else ""
    return f"{sender} could be {' or '.join(match.candidates)}{suffix}"
