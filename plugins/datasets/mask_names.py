"""What the names of files and folders say in a tree of photographs and masks."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lcl_core.data.labels import FOLDER_SPLITS
from lcl_core.toolkit.basics import plain
from lcl_core.toolkit.reading import words

from .photo_finder import PHOTO_FOLDER, PhotoFinder

_MASK = r"masks?|labels?|ground|truths?|gt|ann(s|otations?)?|seg(s|mentations?)?"
_FILLER = r"lesions?|class(es)?|semantic|multi|binary|indexed|colou?r|png|all|maps?|dir|ids?|tr|ts"
_MASK_NAME = re.compile(rf"({_FILLER}|{'|'.join(FOLDER_SPLITS)}|\d|({_MASK}))+")
_LESION = re.compile(
    r"exud|ha?emo?r|aneur|bleed|cotton|drusen|vessel|neovasc|scar|laser|dis[ck]|irma"
    r"|\b(ma|he|ex|se|cws|nv|hem)\b"
)
_INSTANCES = re.compile(r"segmentationobject|instance")
_PREVIEW = re.compile(r"visuali[sz]|overlay|preview")


def says_only_mask(name: str) -> bool:
    """For `masks`, `train_labels` or `SegmentationClass`, which name no class."""
    text = plain(name)
    return bool(_MASK_NAME.fullmatch(text[:40]) and not text.isdigit()) or is_of_instances(name)


def is_lesion(name: str) -> bool:
    return bool(_LESION.search(" ".join(words(name))))


def is_of_instances(name: str) -> bool:
    return bool(_INSTANCES.search(plain(name)))


def is_preview(path: Path, root: Path) -> bool:
    return bool(_PREVIEW.search(path.relative_to(root).as_posix().lower()))


def photos_among(pictures: Sequence[Path], root: Path) -> list[Path]:
    """Those that lie where photographs do or, if none does, those that lie where masks do not."""
    kinds = {path: is_photo(path, root) for path in pictures}
    if any(kinds.values()) or False not in kinds.values():
        return [path for path, kind in kinds.items() if kind]
    return [path for path, kind in kinds.items() if kind is None]


def is_photo(path: Path, root: Path) -> bool | None:
    """None if no name says."""
    folders = path.relative_to(root).parts[:-1]
    if _has_mask_word("".join(words(path.stem)[-1:])):
        return False
    for folder in reversed(folders):
        if PHOTO_FOLDER.fullmatch(plain(folder)):
            return True
        if _has_mask_word(folder):
            return False
    is_its_folder_s = PHOTO_FOLDER.fullmatch(plain(path.stem)) or path.stem == path.parent.name
    return True if not folders or (is_its_folder_s and not is_lesion(path.stem)) else None


def _has_mask_word(name: str) -> bool:
    return says_only_mask(name) and bool(re.search(_MASK, plain(name)))


def photo_names(file: Path, root: Path) -> Iterator[tuple[str, list[str]]]:
    """What a mask's photograph may be called, each with the names left to say its class."""
    folders = [*reversed(file.relative_to(root).parts[:-1])]
    stem, cuts = file.stem, [cut.start() for cut in re.finditer(r"[-_ .]", file.stem)]
    yield stem, folders
    for cut in reversed(cuts):
        yield stem[:cut], [*folders, _without_mask_words(stem[cut + 1 :])]
    for cut in cuts:
        if says_only_mask(stem[:cut]) or is_lesion(stem[:cut]):
            yield stem[cut + 1 :], [*folders, _without_mask_words(stem[:cut])]
    for depth, folder in enumerate(folders):
        if not says_only_mask(folder):
            # A folder for each photograph may have a file for each lesion: `bleed_2.png`.
            yield (
                folder,
                [re.sub(r"(?<=\D)[-_ ]\d+$", "", _without_mask_words(stem)), *folders[:depth]],
            )


def class_name(names: Sequence[str], finder: PhotoFinder) -> str | None:
    """A name that is a lesion's, or else the first that says something."""
    telling = [name for name in names if name and not says_only_mask(name)]
    unshared = (name for name in telling if not finder.shares(name))
    return next(filter(is_lesion, telling), None) or next(unshared, None)


def _without_mask_words(name: str) -> str:
    return re.sub(rf"(?i)^({_MASK})[-_ .]|[-_ .]({_MASK})$", "", name)
