"""What a file's name says about its patient and eye."""

import re
import unicodedata
from dataclasses import dataclass

_EYE_WORDS = dict.fromkeys(
    ["left", "os", "oi", "links", "gauche", "izq", "izquierdo", "左", "左眼"], "left"
) | dict.fromkeys(["right", "od", "rechts", "droit", "droite", "derecho", "右", "右眼"], "right")
#: These often mean something else: `R2` is also a grade, and `Le` a surname.
_EYE_LETTERS = dict.fromkeys(["l", "le", "lt", "oe", "og"], "left") | dict.fromkeys(
    ["r", "re", "rt", "der"], "right"
)
_VIEW = (
    "(?:macula|macular|mac|fovea|disc|disk|optic|onh|nasal|temporal|superior|inferior|posterior"
    "|central|cent(?:er|re)d?|centered|peripheral|fundus|retina|retinal|colou?r|cfp|redfree|eyes?"
    "|aug|augmented|flip|flipped|mirrored|rot|rotated|crop|cropped|resized|copy|original|raw)"
)
_SHOT = "(?:field|view|shot|visit|session|ses|exam|series|baseline|followup)"
_PICTURE = "(?:images?|img|im|dsc[nf]?|photos?|pictures?|pic|scans?|capture)"
_PLACE = "(?:site|clinic|hospital|cam|camera|device|batch|part|fold|study|grade|class|level)"
_DAY = r"(?:19|20)\d\d(?P<dash>_?)(?:0[1-9]|1[0-2])(?P=dash)[0-3]\d|[0-3]\d_[0-3]\d_(?:19|20)\d\d"
_TIME = r"[_t]?[0-2]\d_?[0-5]\d_?[0-5]\d"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^_])(?:{pattern})(?![^_])")


_DATE, _DATE_AND_TIME = _words(_DAY), _words(f"(?:{_DAY})(?:{_TIME})?")
#: Words that tell one person's photographs apart.
_OF_A_SHOT = _words(rf"{_VIEW}\d?|{_SHOT}(?:_?\d\d?)?|{_PICTURE}")
_OF_A_PLACE = _words(rf"{_PLACE}(?:_?\d\d?|_?[a-z])?")
_TITLED = re.compile(r"(?:p|pt|pat|pid|patient|subject|subj|sub|participant|case|id|mrn)_?\d+")
#: With no other id in the name, this may be all that tells two people apart.
_NUMBERED_VISIT = re.compile(r"(?:visit|session|ses|exam|series)_?\d+")
_COUNTER = re.compile(r"(?:img|im|dsc[nf]?)_?\d+")
#: Roboflow and Augmentor keep the name of the picture that each of their copies was made from.
_EXPORTED = re.compile(
    r"(?P<roboflow>.+?)(?:[_-](?:jpe?g|png|tiff?|bmp))?[.-]rf[.-][0-9a-f]{8,}.*"
    r"|.*?_original_(?P<augmentor>.+?)\.\w{3,4}_[0-9a-f-]{36}.*",
    re.IGNORECASE,
)
#: Label Studio's prefix, and extensions, which may be stacked.
_WRAPPING = re.compile(
    r"^(?=\d*[a-f])[0-9a-f]{8}-(?![0-9a-f]{4}-)|(?i:\.(?:jpe?g|png|tiff?|bmp|dcm))+$"
)
_DOTTED_EYE = re.compile(r"(?<![A-Za-z])O\.([DSI])(?![A-Za-z])")
_PIECES = re.compile(r"(?i:(?:left|right)(?=eye|mac|disc))|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[左右]眼?")


@dataclass(frozen=True, slots=True)
class Name:
    #: Without extensions and what an exporter added.
    stem: str
    exported: bool
    has_eye_word: bool
    #: None also if the name has both eyes.
    eye: str | None
    #: The eye is only a letter or two, which may mean something else.
    faint: bool
    #: The words on each side of the eye, without those for views. With no eye, all is `before`.
    before: str
    after: str
    #: A camera's running number or a time, which a person's other photographs do not share.
    counted: bool

    def as_written(self, words: str) -> str:
        """With the name's own punctuation, so that it joins with the user's records."""
        stem = self.stem.casefold()
        start = re.sub(r"\W", "_", stem).find(words)
        return words if start < 0 else stem[start : start + len(words)]


def read_name(file_name: str) -> Name:
    """`file_name` has no extension, or a common one."""
    text = unicodedata.normalize("NFKC", file_name)
    export = _EXPORTED.fullmatch(text)
    stem = (export["roboflow"] or export["augmentor"]) if export else _WRAPPING.sub("", text)
    stem = _DOTTED_EYE.sub(r"O\1", stem)
    eyes, faint = _eyes_in(stem)
    start, end = eyes[0][0].span() if eyes else (len(stem), len(stem))
    before, sides = _joined(stem[:start]), {eye for _, eye in eyes}
    visit = _NUMBERED_VISIT.fullmatch(before)
    counted = bool(visit or _COUNTER.fullmatch(before) or _DATE_AND_TIME.fullmatch(before))
    return Name(
        stem=stem,
        exported=bool(export),
        has_eye_word=bool(eyes),
        eye=sides.pop() if len(sides) == 1 else None,
        faint=faint,
        before=before if visit else _joined(_OF_A_SHOT.sub("", before)),
        after=without_dates(_OF_A_SHOT.sub("", _joined(stem[end:]))),
        counted=counted,
    )


def _eyes_in(stem: str) -> tuple[list[tuple[re.Match[str], str]], bool]:
    pieces = [(piece, piece[0].lower()) for piece in _PIECES.finditer(stem)]
    if words := [(piece, _EYE_WORDS[word]) for piece, word in pieces if word in _EYE_WORDS]:
        return words, False
    letters = [
        (piece, _EYE_LETTERS[word])
        for piece, word in pieces
        if word in _EYE_LETTERS and _stands_apart(stem[: piece.start()], stem[piece.end() :])
    ]
    return letters[-1:], bool(letters)


def _stands_apart(before: str, after: str) -> bool:
    """As in `7_L`, `7_l2`, `P7L` and `L007`, but not in a random name."""
    word_before, word_after = re.split(r"[\W_]", before)[-1], re.split(r"[\W_]", after)[0]
    if not word_before:
        return bool(re.fullmatch(r"\d?" if before else r"\d*", word_after))
    return bool(re.fullmatch(r"[A-Za-z]*\d+", word_before) and re.fullmatch(r"\d?", word_after))


def _joined(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def without_dates(words: str) -> str:
    """A time goes too, unless it is all that is left: then it may be a six-digit id."""
    return _joined(_DATE_AND_TIME.sub("", words)) or _joined(_DATE.sub("", words))


def without_places(words: str) -> str:
    return _joined(_OF_A_PLACE.sub("", words))


def is_titled(words: str) -> bool:
    """For `P7` and `subject-03`."""
    return bool(_TITLED.fullmatch(_joined(words)))


def is_of_a_shot(folder: str) -> bool:
    """For a folder such as `OD`, `macula` or `images`, which says nothing about who is in it."""
    rest = _joined(_OF_A_SHOT.sub("", _joined(folder)))
    return not rest or eye_of_folder(folder) is not None


def is_of_a_visit(folder: str) -> bool:
    words = _joined(folder)
    return not without_dates(words) or bool(re.fullmatch(rf"(?:{_SHOT}|v)_?\d*|(19|20)\d\d", words))


def is_of_a_place(folder: str) -> bool:
    return not without_places(_joined(folder))


def eye_of_folder(folder: str) -> str | None:
    word = _joined(_OF_A_SHOT.sub("", _joined(folder)))
    return _EYE_WORDS.get(word) or _EYE_LETTERS.get(word)


def one_spelling(patient: str) -> str:
    """`007`, `7.0` and `7` are one id, and so are `ab1` and `AB1`."""
    text = unicodedata.normalize("NFKC", patient).casefold().strip()
    number = text.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdigit() else text


def loose_spelling(patient: str) -> str:
    """Also without punctuation, padding and titles: `P-007` is `p7`, and `Patient 7` is `7`."""
    parts = re.findall(r"\d+|[^\W\d_]+", one_spelling(patient))
    kept = [part for part in parts if part not in ("patient", "subject", "id", "mrn")] or parts
    return "_".join(one_spelling(part) for part in kept) or patient


def version_1_patient(file_name: str) -> str | None:
    """The id that models and prepared folders of format version 1 took from a name."""
    name = re.search(r"([^/\\]+)[-_ ](left|right|od|os)(\.\w+)?$", file_name.casefold())
    return name[1] if name else None
