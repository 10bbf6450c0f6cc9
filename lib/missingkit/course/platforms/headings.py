"""Match column headings and assignment titles."""

import re
from collections.abc import Iterable

from missingkit.course.roster.person import normalize_name

# The heading pattern of each column role, in English, German, French, Spanish and Italian.
HEADINGS = {
    "name": "student|(full|student|display)?name|vollstandigername|nomcomplet|nombrecompleto"
    "|nomecompleto",
    "first": "(first|given)names?|forename|vorname|prenom|nombre|nome",
    "last": "(last|family)name|surname|nachname|nom(defamille)?|apellidos?|cognome",
    "username": "username|(sis)?login(id|name)?|net(work)?id|uniqname|anmeldename|benutzername"
    "|nomdutilisateur|nombredeusuario|nomeutente",
    "email": "(student)?email(address)?|emailadresse|(adresse(de)?)?courriel|adresseemail"
    "|(direccion(de)?)?correo(electronico)?|indirizzoe?mail",
    "number": "sisuserid|orgdefinedid|sid|(id|student(id)?|matric(ulation)?)(number|num|no|nr)"
    "|studentid|idnummer|matrikel(nummer|nr)|numerod?(identification|etudiant)|numerodeid"
    "|matricul[ae]|matricola|codiceidentificativo",
    "key": "userid|uid|campusid|universityid",  # a username or a number
}


def has_headings(cells: list[str], patterns: Iterable[str]) -> bool:
    """Return whether each of ``patterns`` matches the normalized text of one of ``cells``."""
    headings = list(map(_normalize_heading, cells))
    return all(any(re.fullmatch(pattern, each) for each in headings) for pattern in patterns)


def is_same_heading(heading: str, requested: str) -> bool:
    return (_normalize_heading(heading) or heading) == (_normalize_heading(requested) or requested)


def is_homework_title(title: str, homework: str) -> bool:
    """Return whether ``title`` names ``homework``, as "Homework 3: Rubin's rules" names hw3."""
    expected = re.escape(homework)
    if numbered := re.fullmatch(r"(?:hw|homework|ps)[-_ ]?0*(\d+)", homework, re.IGNORECASE):
        expected = rf"(?:hw|home ?work|ps|problem set|assignment)[-_ #]*0*{numbered[1]}"
    return bool(re.search(rf"(?<![^\W_]){expected}(?![^\W_]|\.\d)", title, re.IGNORECASE))


def _normalize_heading(heading: str) -> str:
    return normalize_name(heading.replace("#", "number"))
