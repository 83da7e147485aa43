"""The headers that label files give their columns, and the words that they use."""

import re

from lcl_core.data.tables import Vocabulary


def _ranks(*ranks: str) -> list[list[str]]:
    return [rank.split() for rank in ranks]


#: The last two ranks may name a person instead.
IMAGE_HEADERS = _ranks(
    "image_path file_path img_path path",
    "image image_name file_name file img photo photograph picture image_file img_name",
    "image_id id_code img_id photo_id",
    "fundus fundus_image image_file_name photo_name images fname",
    "id",
    "name",
)
VOCABULARY: Vocabulary = {
    "image": IMAGE_HEADERS,
    "grade": _ranks(
        "dr_grade retinopathy_grade adjudicated_dr_grade dr_level icdr icdr_grade dr_icdr",
        "grade level diagnosis severity dr dr_stage dr_severity retinopathy stage",
        "label class target dr_levels diabetic_retinopathy",
        "predicted_grade prediction predicted pred true_grade",
    ),
    "patient": _ranks(
        "patient_id subject_id participant_id pid",
        "patient subject participant",
        "mrn patient_number patient_no patient_nr patient_code person_id pat_id",
    ),
    "eye": _ranks("eye laterality side", "eye_side image_laterality exam_eye"),
    "split": _ranks("split subset partition usage", "set"),
    "gradable": _ranks("gradable gradeable adjudicated_gradable is_gradable"),
    "chosen": _ranks("chosen_by"),
}
CAMERA = _ranks("camera", "camera_model", "camera_name", "camera_type", "camera_id", "device")
YES = {"yes", "y", "true", "x"}
NO = {"0", "00", "no", "n", "false"}
UNKNOWN = {"", "na", "nan", "null", "none", "unknown"}


def words(name: str) -> list[str]:
    """`left`, `dr` and `grade` of `LeftDRGrade` or `left_dr grade`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)]
